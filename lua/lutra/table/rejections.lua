-- Rows that the function of a `map` rejects. While a trace builds a table, they go to its account.
local errors = require "lutra.base.errors"

local rejections = {}

local Rejection = {}

---For the function of a `map` to return, in place of its results.
---@param reason string
---@return table
function rejections.new(reason)
  errors.expect(reason, "string", "the reason")
  return setmetatable({ reason = reason }, Rejection)
end

---@param value any
---@return string? # its reason, if the value is a rejection
function rejections.reason_of(value)
  if getmetatable(value) == Rejection then
    return value.reason
  end
  return nil
end

---@alias lutra.RejectionTaker fun(rows: lutra.Table, reason: lutra.Problem)

---@type lutra.RejectionTaker
local taker = function(rows, reason)
  local place = rows:_places()
    and rows:head(1):select("place = file(raw) .. ':' .. line(raw) .. ': '"):get "place"
  errors.caution("%s%s: %d", place or "", reason.message, #rows)
end

---@param new lutra.RejectionTaker
---@return lutra.RejectionTaker # the one before
function rejections.hand_to(new)
  local old = taker
  taker = new
  return old
end

---@param rows lutra.Table # with the reason in `_rejected`, where there is one
---@return lutra.Table # the others
function rejections.taken_from(rows)
  local rejected = rows:where "_rejected"
  local message = ("rows left out by lutra.reject (%s)"):format(
    rejected:group("_rejected"):head(3):value "concat(_rejected, '; ')"
  )
  taker(rejected, { kind = "rejected_rows", message = message })
  return rows:where("not _rejected"):drop "_rejected"
end

return rejections
