-- A scan that keeps only some lines and fields: checks what is asked for, and names what the core gives.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local tables = require "lutra.table"

---@class lutra.Sieve
---@field when string|string[] # the values of `by` whose lines it takes
---@field keep string[] # fields of the line
---@field match? { [1]: string, [2]: lutra.Rule } # a `text` field, and a rule whose fields are added

---@class lutra.Outline
---@field keys string[]
---@field ascending? string
---@field odd? string

---@class lutra.Sifting
---@field [integer] lutra.Sieve
---@field by string # a field
---@field only? string # the name of the alternatives whose lines the sieves may take
---@field outline? lutra.Outline
---@field keeps_text? boolean
---@field quiet? boolean

local MOST_SIEVES, MOST_VALUES, MOST_KEYS = 32, 128, 4

local KINDS = {
  ["a name"] = function(field)
    return field.type == "symbol"
  end,
  ["of the type text"] = function(field)
    return field.type == "text"
  end,
  ["a whole number or a time"] = function(field)
    return field.type == "int"
  end,
}

---@param rule lutra.Rule
---@param name any
---@param kind? string # one of the KINDS
---@return integer
local function number_of(rule, name, kind)
  errors.expect(name, "string", "a field's name")
  local field = rule._fields[name] --[[@as lutra.Field?]]
  if not field then
    errors.misuse("%s", errors.unknown("field", name, lists.sorted_keys(rule._fields)))
  elseif kind and not KINDS[kind](field) then
    errors.misuse("for sift, the field '%s' must be %s", name, kind)
  end
  return assert(field).number
end

---@param rule lutra.Rule
---@param sieve lutra.Sieve
---@return table # as the core takes it
local function planned_sieve(rule, sieve)
  errors.expect_keys(sieve, { "when", "keep", "match" }, "a sieve")
  errors.expect(sieve.when, "string|table", "a sieve's `when`")
  errors.expect(sieve.keep, "table", "a sieve's `keep`")
  errors.expect(sieve.match, "table|nil", "a sieve's `match`")
  local plan, is_kept = { values = lists.of(sieve.when), kept = {} }, {}
  for index, name in ipairs(sieve.keep) do
    if name == "rule" then
      plan.kept[index] = #rule._fields + 1
    else
      plan.kept[index] = number_of(rule, name)
    end
    if is_kept[name] then
      errors.misuse("a sieve keeps '%s' twice", name)
    end
    is_kept[name] = true
  end
  local inner = sieve.match and sieve.match[2]
  if sieve.match and (getmetatable(inner) ~= getmetatable(rule) or assert(inner)._by) then
    errors.misuse "a sieve's `match` is a field's name, and a rule with no `by`"
  elseif inner then
    plan.matcher, plan.matched = inner._matcher, number_of(rule, sieve.match[1], "of the type text")
    for _, field in ipairs(inner._fields) do
      if is_kept[field.name] then
        errors.misuse("a sieve both keeps and matches '%s'", field.name)
      end
    end
  end
  return plan
end

---@param sieves table[]
local function check_values(sieves)
  local seen, count = {}, 0
  for _, sieve in ipairs(sieves) do
    for _, value in ipairs(sieve.values) do
      errors.expect(value, "string", "each value of `when`")
      if seen[value] then
        errors.misuse("two sieves take '%s'", value)
      end
      seen[value], count = true, count + 1
    end
  end
  if #sieves > MOST_SIEVES or count > MOST_VALUES then
    errors.misuse("sift takes at most %d sieves and %d values", MOST_SIEVES, MOST_VALUES)
  end
end

---@param rule lutra.Rule
---@param sifting lutra.Sifting
---@return table # as the core takes it
local function planned(rule, sifting)
  local plan = lists.map(sifting, function(sieve)
    return planned_sieve(rule, sieve)
  end) --[[@as table]]
  check_values(plan)
  local names = lists.map(rule._alternatives, function(alternative)
    return alternative[1]
  end)
  if sifting.only and not lists.has(names, sifting.only) then
    errors.misuse("%s", errors.unknown("alternative", sifting.only, names))
  end
  local outline = sifting.outline or { keys = {} }
  errors.expect_keys(outline, { "keys", "ascending", "odd" }, "an outline")
  errors.expect(outline.keys, "table", "an outline's `keys`")
  if sifting.outline and (#outline.keys == 0 or #outline.keys > MOST_KEYS) then
    errors.misuse("an outline has from 1 to %d keys", MOST_KEYS)
  end
  errors.expect(sifting.by, "string", "a sifting's `by`")
  plan.by, plan.plain = number_of(rule, sifting.by, "a name"), sifting.only
  plan.keeps_text = sifting.keeps_text
  plan.odd = outline.odd and number_of(rule, outline.odd)
  plan.ascending = outline.ascending
    and number_of(rule, outline.ascending, "a whole number or a time")
  plan.keys = lists.map(outline.keys, function(name)
    return number_of(rule, name)
  end)
  return plan
end

---@param rule lutra.Rule
---@param sieve lutra.Sieve
---@param take fun(count: integer): lutra.Column[]
---@return lutra.Table
local function kept_table(rule, sieve, take)
  local names, columns = lists.extend({}, sieve.keep), take(#sieve.keep)
  for index, name in ipairs(names) do
    columns[index] = columns[index]:with_unit((rule._fields[name] or {}).unit)
  end
  local inner = sieve.match and sieve.match[2]
  if inner then
    local more_names, more = inner:_named_columns(take(#inner._fields + 1))
    lists.extend(names, more_names)
    lists.extend(columns, more)
  end
  local raw = take(1)[1]
  return tables.new(#raw, names, columns, raw)
end

---@param rule lutra.Rule
---@param bytes lutra.Bytes
---@param ranges lutra.Range[]
---@param name string # of the source
---@param sifting lutra.Sifting
---@return lutra.Table outline
---@return lutra.Tally
---@return lutra.Range first_rejected
---@return lutra.Table[] kept
return function(rule, bytes, ranges, name, sifting)
  if rule._by then
    errors.misuse "a rule with `by` reads a column, not a source"
  end
  local columns, used, ignored, rejected, start, stop =
    rule._matcher:scan_filtered(bytes, ranges, planned(rule, sifting))
  if not columns then
    errors.fail(("%s: %s"):format(name, used))
  end
  local taken = 0
  local function take(count)
    taken = taken + count
    return table.move(columns, taken - count + 1, taken, 1, {})
  end
  local kept = lists.map(sifting, function(sieve)
    return kept_table(rule, sieve, take)
  end)
  local names, fields = rule:_named_columns(take(#rule._fields + 1))
  local raw = take(1)[1]
  local tally = { used = used, ignored = ignored, rejected = rejected, explained = 0 }
  return tables.new(#raw, names, fields, raw), tally, { start = start, stop = stop }, kept
end
