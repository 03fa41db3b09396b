-- A rule says what lines look like, and names the columns to take from them.
local tables = require "lutra.table"
local api = require "lutra.base.api"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local parse = require "lutra.read.rule.template"
local sources = require "lutra.read.source"

---A name, then a template.
---@class lutra.Alternative
---@field [1] string
---@field [2]? string
---@field extractor? "sched_switch" # a tuned reader in the template's place
---@field ignore? boolean # its lines give no row, and are no problem
---@field when? string # under `by`: the value that it is tried for; its name unless given
---@field samples? (string|table)[] # lines that it must match; a table also gives fields' values

---@class lutra.RuleSpec
---@field [integer] lutra.Alternative|string
---@field by? string # the column that chooses among the alternatives
---@field ignore_tabbed? boolean # lines that start with a tab are not matched
---@field units? table<string, lutra.Unit> # for fields whose type implies another, or none
---@field samples? (string|table)[] # for a rule of one template

---@class lutra.Field
---@field name string
---@field type lutra.Type
---@field unit? lutra.Unit
---@field narrow? boolean
---@field nullable? boolean
---@field number integer
---@field always integer # how many alternatives are sure to give it

---@class lutra.Rule
---@field _matcher lutra.Matcher
---@field _fields lutra.Field[]
---@field _alternatives lutra.Alternative[]
---@field _by? string
---@field _named boolean # whether it gives the column `rule`
local Rule = {}
Rule.__index = Rule

local MAX_FIELDS, MAX_STEPS = 63, 254
local TEXTUAL = lists.set { "text", "symbol", "null" }

-- The fields that each of the core's extractors gives, in its order.
local EXTRACTORS = {
  sched_switch = "{prev_comm}{prev_tid:id}{prev_prio:int}{prev_state}{next_comm}{next_tid:id}{next_prio:int}",
}

---@param fields table<string|integer, lutra.Field>
---@param step lutra.Step
---@return lutra.Field
local function field_for(fields, step)
  local name, reads = assert(step.name), assert(step.reads)
  local field = fields[name]
  if not field then
    field = {
      name = name,
      type = reads.type,
      unit = reads.unit,
      narrow = true,
      number = #fields + 1,
      always = 0,
    }
    fields[name], fields[#fields + 1] = field, field
  end
  if field.type ~= reads.type and TEXTUAL[field.type] and TEXTUAL[reads.type] then
    field.type = "text"
  elseif field.type ~= reads.type or field.unit ~= reads.unit then
    errors.misuse("the field '%s' has two types in one rule", name)
  end
  field.narrow = field.narrow and reads.narrow
  return field
end

---@param fields table<string|integer, lutra.Field>
---@param steps lutra.Step[]
local function number_fields(fields, steps)
  local sure = {}
  for _, step in ipairs(steps) do
    local field = step.name and field_for(fields, step)
    if field then
      step.field = field.number
    end
    if field and not step.optional then
      if sure[field] then
        errors.misuse("the field '%s' comes twice", field.name)
      end
      field.always, sure[field] = field.always + 1, true
    end
  end
end

---@param fields table<string|integer, lutra.Field>
---@param alternative lutra.Alternative
---@return table[]
local function steps_of(fields, alternative)
  local extractor, template = alternative.extractor, alternative[2]
  if extractor then
    template = EXTRACTORS[extractor]
      or errors.misuse("%s", errors.unknown("extractor", extractor, lists.sorted_keys(EXTRACTORS)))
  end
  errors.expect(template, "string", ("the template of '%s'"):format(alternative[1]))
  local steps = parse(assert(template))
  if not alternative.ignore then
    number_fields(fields, steps)
  end
  if #steps > MAX_STEPS or #fields > MAX_FIELDS then
    errors.misuse("a rule has at most %d fields, and a template %d parts", MAX_FIELDS, MAX_STEPS)
  elseif not extractor then
    return steps
  end
  local step = { kind = extractor }
  for index, part in ipairs(steps) do
    step[index] = part.field or 0
  end
  return { step }
end

---@param spec lutra.RuleSpec
---@return lutra.Alternative[]
local function alternatives_of(spec)
  errors.expect_keys(spec, { "by", "units", "samples", "ignore_tabbed" }, "a rule")
  if #spec == 0 then
    errors.misuse "a rule needs a template"
  end
  return lists.map(spec, function(entry, index)
    if type(entry) == "string" and #spec == 1 then
      return { "1", entry, samples = spec.samples }
    elseif type(entry) == "string" then
      return { tostring(index), entry }
    end
    errors.expect_keys(entry, { "extractor", "ignore", "when", "samples" }, "an alternative")
    errors.expect(entry[1], "string", "an alternative's name")
    return entry
  end)
end

---@param fields table<string|integer, lutra.Field>
---@param units table<string, lutra.Unit>
local function set_units(fields, units)
  for name, unit in pairs(units) do
    local field = fields[name]
      or errors.misuse("%s", errors.unknown("field", name, lists.sorted_keys(fields)))
    field.unit = unit
  end
end

---@param spec lutra.RuleSpec
---@return lutra.Rule
local function new(spec)
  local alternatives, fields, giving = alternatives_of(spec), {}, 0
  local programs = lists.map(alternatives, function(alternative)
    if not alternative.ignore then
      giving = giving + 1
    end
    local when = spec.by and tostring(alternative.when or alternative[1])
    return {
      name = alternative[1],
      when = when,
      ignore = alternative.ignore,
      steps = steps_of(fields, alternative),
    }
  end)
  for _, field in ipairs(fields) do
    field.nullable = field.always < giving
  end
  set_units(fields, spec.units or {})
  local is_named = type(spec[1]) == "table" or #spec > 1
  if is_named and fields.rule then
    errors.misuse "a field cannot be called 'rule': that column names the alternative"
  end
  return setmetatable({
    _matcher = core.matcher(fields, programs, spec.ignore_tabbed),
    _fields = fields,
    _alternatives = alternatives,
    _by = spec.by,
    _named = is_named,
  }, Rule)
end

---@param columns lutra.Column[] # the fields, then the alternatives' names
---@return string[]
---@return lutra.Column[]
function Rule:_named_columns(columns)
  local names = {}
  for index, field in ipairs(self._fields) do
    names[index], columns[index] = field.name, columns[index]:with_unit(field.unit)
  end
  if self._named then
    names[#names + 1] = "rule"
  end
  return names, table.move(columns, 1, #names, 1, {})
end

---@param bytes lutra.Bytes
---@param ranges lutra.Range[]
---@param name string # of the source
---@return lutra.Table
---@return lutra.Tally
---@return lutra.Range first_rejected
function Rule:_scan(bytes, ranges, name)
  if self._by then
    errors.misuse "a rule with `by` reads a column, not a source"
  end
  local columns, ignored, rejected, start, stop = self._matcher:scan(bytes, ranges)
  if not columns then
    errors.fail(("%s: %s"):format(name, ignored))
  end
  local raw = columns[#columns]
  local names, fields = self:_named_columns(columns)
  local tally = { used = #raw, ignored = ignored, rejected = rejected, explained = 0 }
  return tables.new(#raw, names, fields, raw), tally, { start = start, stop = stop }
end

---As `_scan`, with the outline for the rows.
---@param bytes lutra.Bytes
---@param ranges lutra.Range[]
---@param name string
---@param sifting lutra.Sifting
---@return lutra.Table
---@return lutra.Tally
---@return lutra.Range first_rejected
---@return lutra.Table[] kept
function Rule:_scan_filtered(bytes, ranges, name, sifting)
  return require "lutra.read.rule.filtered_scan"(self, bytes, ranges, name, sifting)
end

local WORTH_GROUPING = 1 << 13 -- rows

---Names and markers repeat, and symbols are quickly grouped. So each is matched only once.
---@param matcher lutra.Matcher
---@param symbols lutra.Column
---@param by? lutra.Column
---@return lutra.Column[]
local function once_for_each(matcher, symbols, by)
  local groups, firsts = core.group({ symbols, by }, #symbols)
  if #firsts > #symbols // 2 then
    return matcher:apply(symbols, by)
  end
  local distinct = core.take({ symbols, by }, firsts, #symbols)
  local columns = matcher:apply(distinct[1], distinct[2])
  table.remove(columns) -- the place of the lines, which only a scan fills
  return core.take(columns, groups, #firsts)
end

---@param rows lutra.Table
---@param texts lutra.Column
---@return string[]
---@return lutra.Column[]
function Rule:_apply(rows, texts)
  if not TEXTUAL[texts:type()] then
    errors.misuse("a rule reads text, not %s", texts:type())
  end
  local by = self._by and tables.evaluate(rows, self._by)
  if by and by:type() ~= "symbol" then
    -- Unlike `tostring`, this makes symbols of text that lies in the input.
    by = tables.evaluate(rows, ("(%s) .. ''"):format(self._by))
  end
  if texts:type() == "symbol" and #texts >= WORTH_GROUPING then
    return self:_named_columns(once_for_each(self._matcher, texts, by))
  end
  return self:_named_columns(self._matcher:apply(texts, by))
end

---The fields of one line, with the alternative's name as `rule`; nil if the line gives no row.
---@param line string
---@param by? string # the value of the rule's `by` column
---@return table<string, any>?
function Rule:parse(line, by)
  errors.expect(line, "string", "the line")
  local chooser
  if by then
    chooser = core.constant(tostring(by), 1)
  end
  local columns = self._matcher:apply(core.constant(line, 1), chooser)
  if columns[#self._fields + 1]:get(1) then
    return tables.new(1, self:_named_columns(columns)):record()
  end
end

---Says which alternative a line matches, or else where the nearest one stops and what it expects.
---@param line string
---@param by? string # the value of the rule's `by` column
---@return string
function Rule:explain(line, by)
  local found = self:parse(line, by)
  if found and found.rule then
    return ("it matches '%s'"):format(found.rule)
  elseif found then
    return "it matches"
  elseif line:find "\0" then
    return "it holds a NUL byte"
  elseif not self._by and select(2, sources.of_text(line):match(self)).rejected == 0 then
    return "it is ignored"
  end
  local tried = lists.filter(self._alternatives, function(alternative)
    return not self._by or tostring(alternative.when or alternative[1]) == tostring(by)
  end)
  return require "lutra.read.rule.explain"(tried, line)
end

local SAMPLE_BYTES = 1 << 16

---The share of the source's first lines that give rows, from 0 to 1. Ignored lines do not count.
---@param source lutra.Source
---@return number
function Rule:share(source)
  if type(source) ~= "table" or not rawget(source, "_ranges") then
    errors.misuse("share needs a source, not a %s", type(source))
  end
  local _, tally = source:sub(1, source:find("\n", SAMPLE_BYTES)):match(self, { quiet = true })
  return tally.used / math.max(tally.used + tally.rejected, 1)
end

---@param rule lutra.Rule
---@param alternative lutra.Alternative
---@param sample table # the line, then expected fields
---@return string? problem
local function validate_sample(rule, alternative, sample)
  if alternative.ignore then
    local _, tally = sources.of_text(sample[1]):match(rule)
    if tally.ignored ~= 1 then
      return "is not ignored"
    end
    return nil
  end
  local found = rule:parse(sample[1], rule._by and (alternative.when or alternative[1]))
  if not found then
    return "does not match"
  elseif rule._named and found.rule ~= alternative[1] then
    return ("matches '%s'"):format(found.rule)
  end
  for _, name in ipairs(lists.sorted_keys(sample)) do
    if found[name] ~= (sample[name] or nil) then
      return ("gives %s = %s, not %s"):format(name, found[name], sample[name] or nil)
    end
  end
end

---@param rule lutra.Rule
---@return integer # how many samples there are
---@return string? # what is wrong with the first that does not match as it says
local function try_samples(rule)
  local count = 0
  for _, alternative in ipairs(rule._alternatives) do
    for _, sample in ipairs(alternative.samples or {}) do
      local problem = validate_sample(rule, alternative, lists.of(sample))
      if problem then
        return count,
          ("the sample \"%s\" of '%s' %s"):format(lists.of(sample)[1], alternative[1], problem)
      end
      count = count + 1
    end
  end
  return count
end

---Raises unless each sample line matches its own alternative, with the fields that it names.
---@return integer # how many samples there are
function Rule:check()
  local count, problem = try_samples(self)
  if problem then
    errors.misuse("%s", problem)
  end
  return count
end

api.publish(Rule, "rule:")

local rules = {}

---The rules made since `rules.record`, and by rule, where each was.
---@type table<integer|lutra.Rule, any>?
local recorded

---@return lutra.Rule[] # which gains each rule that is made from now on
function rules.record()
  recorded = {}
  return recorded
end

---As `rule:check`, but a failure names the place that made the recorded rule.
---@param rule lutra.Rule
---@return integer
function rules.check(rule)
  local count, problem = try_samples(rule)
  if problem then
    errors.fail(assert(recorded)[rule] .. problem)
  end
  return count
end

---@param spec string|lutra.RuleSpec
---@return lutra.Rule
function rules.new(spec)
  errors.expect(spec, "string|table", "a rule")
  local rule = new(lists.of(spec))
  if recorded then
    recorded[#recorded + 1], recorded[rule] = rule, errors.user_place()
  end
  return rule
end

---@param value any
---@return boolean # whether it is a rule, or another reader that can say what share of a source fits it
function rules.is(value)
  return type(value) == "table" and rawget(getmetatable(value) or {}, "share") ~= nil
end

return rules
