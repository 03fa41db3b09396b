-- How the core is to find where each record starts: by a magic, and a size that is fixed, is given by a
-- field, or goes with the record's type.
local errors = require "lutra.base.errors"
local fields = require "lutra.read.record.field"
local lists = require "lutra.base.lists"

local MOST_VARINTS = 8 -- MAX_VARINTS_BEFORE of the core

---The core can find a field at a fixed place, or after varints that start at one.
---@param head lutra.PlacedField[]
---@param name string
---@return table framing # with `length` and `varints_before`
---@return string[] # the names of those varints, and then its own
local function finding(head, name)
  local field, chain = fields.named(head, name), { name }
  local first = field
  while first.place do
    local after = first.given.after
    if after then
      first = fields.named(head, after)
    end
    if not after or first.kind ~= "varint" or #chain > MOST_VARINTS then
      errors.misuse(
        "'%s' gives the size, so it must have a fixed place, or follow only varints",
        name
      )
    end
    table.insert(chain, 1, first.given[1])
  end
  if field.kind ~= "integer" and field.given[2] ~= "varint" then
    errors.misuse("'%s' gives the size, so it must be an integer field", name)
  end
  return { length = lists.copy(field, { at = first.at }), varints_before = #chain - 1 }, chain
end

local SUM = "`size` must be a number, or one field and what to add to it, as in 'len + 3', 'words * 4' or "
  .. "'len + #len', not '%s'"

---@param head lutra.PlacedField[]
---@param text string # such as "len * 4 + #len + 3"
---@return table
local function by_sum(head, text)
  local name, factor, bias, counted = nil, 1, 0, {}
  for sign, term in ("+" .. text):gsub("%s", ""):gmatch "([+-])([^+-]*)" do
    local field, times = term:gsub("^(%d+)%*(.*)", "%2*%1"):match "^([%a_][%w_]*)%*?(%d*)$"
    if term:find "^%d+$" then
      bias = bias + tonumber(sign .. term)
    elseif sign == "+" and term:find "^#" then
      counted[#counted + 1] = term:sub(2)
    elseif sign == "+" and field and not name then
      name, factor = field, tonumber(times, 10) or 1
    else
      errors.misuse(SUM, text)
    end
  end
  local framing, chain = finding(head, name or errors.misuse(SUM, text))
  framing.factor = fields.whole(factor, 1, fields.LONGEST, "the factor in `size`")
  framing.bias = fields.whole(bias, -fields.LONGEST, fields.LONGEST, "what `size` adds")
  framing.counted_varints = 0
  for _, varint in ipairs(counted) do
    if fields.named(head, varint).kind ~= "varint" or not lists.has(chain, varint) then
      errors.misuse("in `size`, #%s must be of '%s' or a varint just before it", varint, name)
    end
  end
  for place, varint in ipairs(chain) do
    if lists.has(counted, varint) then
      framing.counted_varints = framing.counted_varints | 1 << (place - 1)
    end
  end
  return framing
end

---@param head lutra.PlacedField[]
---@param spec lutra.RecordSpec
---@return table? # nil if no case has a size
local function by_cases(head, spec)
  local sizes, all = {}, 0
  for key, case in pairs(spec.cases or {}) do
    all = all + 1
    if case.size then
      lists.extend(
        sizes,
        { key, fields.whole(case.size, 1, fields.LONGEST, "`size` of the case " .. key) }
      )
    end
  end
  if #sizes == 0 then
    return nil
  elseif spec.size or #sizes < 2 * all then
    errors.misuse "either the record has a `size`, or each of its cases has one"
  end
  return lists.copy(finding(head, spec.by), { sizes = sizes })
end

---@param field lutra.PlacedField
---@return lutra.PlacedField
local function fixed_integer(field)
  if field.kind ~= "integer" or field.place then
    errors.misuse("for `followed_by`, '%s' must be an integer at a fixed place", field.given[1])
  end
  return field
end

---@param head lutra.PlacedField[]
---@param spec lutra.RecordSpec
---@return table[] # for each case that is `followed_by` more bytes, how the core finds their number
local function attachments_of(head, spec)
  local attachments = {}
  for key, case in pairs(spec.cases or {}) do
    if case.followed_by then
      local known = lists.extend({}, head)
      for _, field in ipairs(case) do
        table.insert(known, fields.placed(field, known, spec.endian))
      end
      local name, factor = tostring(case.followed_by):match "^(.-)%s*%*%s*(%d+)$"
      table.insert(attachments, {
        key = key,
        type = fixed_integer(fields.named(head, spec.by)),
        length = fixed_integer(fields.named(known, name or case.followed_by)),
        factor = fields.whole(
          tonumber(factor or 1),
          1,
          fields.LONGEST,
          "the factor in `followed_by`"
        ),
      })
    end
  end
  return attachments
end

---@param spec lutra.RecordSpec
---@param head lutra.PlacedField[] # the fields that every record has
---@return table? # nil if nothing gives a size
return function(spec, head)
  local framing, size = by_cases(head, spec), spec.size
  if type(size) == "string" then
    framing = by_sum(head, size)
  elseif size then
    framing =
      { size = fields.whole(size, 1, fields.LONGEST, "`size`, unless it names an integer field,") }
  elseif not framing then
    return nil
  end
  framing.attachments = attachments_of(head, spec)
  local magic = spec.magic or { "" }
  errors.expect_keys(magic, { "at", "mask" }, "a record's magic")
  errors.expect(magic[1], "string", "the magic's bytes")
  framing.magic, framing.mask = magic[1], magic.mask or ("\xff"):rep(#magic[1])
  if #framing.magic > 16 or #framing.mask ~= #framing.magic then
    errors.misuse "a magic has at most 16 bytes, and its mask as many"
  end
  local room = (framing.size or fields.LONGEST) - #framing.magic
  framing.magic_at = fields.whole(magic.at or 0, 0, room, "the magic's `at`")
  return framing
end
