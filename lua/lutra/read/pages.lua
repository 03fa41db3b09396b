-- Records in pages, as ring buffers write them: each has a head, which says how long it is and how the
-- time moves.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local fields = require "lutra.read.record.field"
local lists = require "lutra.base.lists"
local tables = require "lutra.table"

-- MAX_HEAD_FIELDS, MAX_RECORD_KINDS and HEAD_BYTES of the core.
local MOST_FIELDS, MOST_KINDS, HEAD_BYTES = 4, 16, 16

---A number, or a sum of the head's fields such as "words * 4 + 8".
---@alias lutra.HeadSum integer|string

---@class lutra.PagedKind
---@field when? table<string, integer|integer[]> # each field's value, or its least and greatest
---@field ends_page? boolean
---@field size? lutra.HeadSum # in bytes, without padding
---@field payload? integer # where that starts; a record with none gives no row
---@field add? lutra.HeadSum # to the time of the record before
---@field after_page? lutra.HeadSum # or to the page's
---@field set? lutra.HeadSum # or the time itself
---@field bits? integer # how many of the time's low bits `set` replaces

---@class lutra.PagesSpec
---@field [integer] lutra.PagedKind # the first that fits counts
---@field head lutra.RecordField[]
---@field least integer # bytes of the shortest record
---@field align? integer # payloads are padded to a multiple of it
---@field endian? "little"|"big"

---@class lutra.Pages
---@field package _paging table
local Pages = {}
Pages.__index = Pages

---@param rows lutra.Table # the pages
---@param bytes lutra.Column
---@return lutra.Column[]? # each record's page and bytes; each page's count and damage; then the rest
---@return string[]|string # the names of the rest, or why there is none
function Pages:_explode(rows, bytes)
  local starts = tables.column(rows, "ts")
  if not lists.has({ "int", "uint", "null" }, starts:type()) then
    errors.misuse("the column 'ts' must be each page's time in whole units, not %s", starts:type())
  end
  local columns, problem = core.read_pages(self._paging, bytes, starts)
  if not columns then
    return nil, problem --[[@as string]]
  end
  columns[5] = columns[5]:with_unit(starts:unit())
  return columns, { "ts" }
end

---@param names string[] # of the head's fields
---@param name string
---@return integer
local function place_of(names, name)
  for place, own in ipairs(names) do
    if own == name then
      return place
    end
  end
  return errors.misuse("%s", errors.unknown("field of the head", name, names))
end

local SUM =
  "`%s` must be a number, or a sum such as 'words * 4 + 8' or 'low + (high << 27)', not '%s'"

---@param names string[]
---@param sum lutra.HeadSum
---@param key string # for the message
---@return integer constant
---@return integer[] factors # of each field
local function as_sum(names, sum, key)
  local constant, factors = 0, {}
  for term in (tostring(sum):gsub("%s", "") .. "+"):gmatch "(.-)%+" do
    local name, rest = term:gsub("^%((.*)%)$", "%1"):match "^([%a_][%w_]*)(.*)"
    local shift = name and rest:match "^<<(%d%d?)$"
    local factor = name and math.tointeger(rest:match "^%*(%d+)$")
    if rest == "" then
      factor = 1
    end
    if shift or factor then
      local place = place_of(names, name)
      factors[place] = (factors[place] or 0) + (factor or (1 << tonumber(shift, 10)))
    else
      constant = constant + (math.tointeger(term:match "^%d+$") or errors.misuse(SUM, key, sum))
    end
  end
  return constant, factors
end

---@param names string[]
---@param when table<string, integer|integer[]>
---@return integer[] least
---@return integer[] range # how much greater each field may be, unsigned
local function as_bounds(names, when)
  errors.expect(when, "table", "`when`")
  local least, range = {}, { -1, -1, -1, -1 }
  for name, value in pairs(when) do
    local place, bounds, what = place_of(names, name), lists.of(value), "the value of " .. name
    least[place] = fields.whole(bounds[1], 0, math.maxinteger, what)
    range[place] = fields.whole(bounds[#bounds], bounds[1], math.maxinteger, what) - bounds[1]
  end
  return least, range
end

local STEPS = { "add", "after_page", "set" }

---@param names string[]
---@param given lutra.PagedKind
---@return table # as the core wants it
local function as_kind(names, given)
  local keys = lists.extend({ "when", "ends_page", "size", "payload", "bits" }, STEPS)
  errors.expect_keys(given, keys, "a kind of record")
  local steps = lists.map(STEPS, function(step)
    return given[step] and step
  end)
  if #steps > 1 then
    errors.misuse("a kind of record cannot have both `%s` and `%s`", steps[1], steps[2])
  elseif not given.size and not given.ends_page then
    errors.misuse "a kind of record needs a `size`, unless it has `ends_page`"
  end
  local kind = {
    ends_page = given.ends_page,
    has_payload = given.payload ~= nil,
    payload = fields.whole(given.payload or 0, 0, fields.LONGEST, "`payload`"),
    step = steps[1],
    time_mask = (1 << fields.whole(given.bits or 64, 1, 64, "`bits`")) - 1,
  }
  kind.least, kind.range = as_bounds(names, given.when or {})
  kind.size, kind.size_factors = as_sum(names, given.size or 0, "size")
  kind.time, kind.time_factors = as_sum(names, given[kind.step] or 0, kind.step)
  return kind
end

---@param spec lutra.PagesSpec
---@return lutra.PlacedField[]
local function head_of(spec)
  errors.expect(spec.head, "table", "`head`")
  fields.whole(#spec.head, 1, MOST_FIELDS, "the number of fields in `head`")
  return lists.map(spec.head, function(given)
    local field = fields.placed(given, {}, spec.endian)
    if
      field.kind ~= "integer"
      or field.is_signed
      or field.place
      or field.at + field.size > HEAD_BYTES
    then
      errors.misuse(
        "'%s' must be an unsigned integer in a record's first %d bytes",
        given[1],
        HEAD_BYTES
      )
    end
    return field
  end)
end

---@param spec lutra.PagesSpec
---@return lutra.Pages
return function(spec)
  errors.expect_keys(spec, { "head", "least", "align", "endian" }, "pages")
  fields.check_endian(spec.endian)
  fields.whole(#spec, 1, MOST_KINDS, "the number of kinds of record")
  local head, align = head_of(spec), fields.whole(spec.align or 1, 1, 4096, "`align`")
  if align & align - 1 ~= 0 then
    errors.misuse("`align` must be a power of two, not %d", align)
  end
  local names = lists.map(spec.head, function(field)
    return field[1]
  end)
  local paging =
    { head = head, align = align, least = fields.whole(spec.least, 1, HEAD_BYTES, "`least`") }
  for index, kind in ipairs(spec) do
    paging[index] = as_kind(names, kind)
  end
  return setmetatable({ _paging = paging }, Pages)
end
