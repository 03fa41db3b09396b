-- formats/ftrace/events, checked, with a rule for each event.
local field_map = require "lutra.formats.common.field_map"
local lutra = require "lutra"

-- The columns that the table of an added event has from the event's line.
local OF_THE_LINE = { ts = true, cpu = true, tid = true, pid = true, comm = true }

---An event's entry in formats/ftrace/events.
---@class lutra.EventSyntax
---@field [integer] string|lutra.Alternative
---@field units? table<string, string>
---@field means? string # the group that it joins

---@param event lutra.EventSyntax
---@param index integer
---@return lutra.Alternative # with a name, so that a rule of it has the column `rule`
local function alternative_of(event, index)
  local alternative = event[index]
  if type(alternative) == "string" then
    return { tostring(index), alternative }
  end
  return alternative
end

---@param event lutra.EventSyntax
---@return lutra.Rule
local function rule_of(event)
  local spec = { units = event.units }
  for index = 1, #event do
    spec[index] = alternative_of(event, index)
  end
  return lutra.rule(spec)
end

---@param rule lutra.Rule
---@return table<string, boolean> # whether each of its fields is text
local function fields_of(rule)
  return field_map.are_text(lutra.source_of(""):match(rule):drop "rule")
end

---@param group lutra.EventGroup
---@param is_text table<string, boolean> # the fields of one alternative
---@return string? problem
local function problem_in_group(group, is_text)
  local is_used, names = {}, {}
  for index, column in ipairs(group.columns) do
    local is_given = false
    for _, field in ipairs(column.fields) do
      if field_map.fits(column, is_text[field]) then
        is_used[field], is_given = true, true
      end
    end
    if column.is_required and not is_given then
      local problem = "each alternative of a %s needs the field {%s:%s}"
      return problem:format(group.name, column.name, (column.type:gsub("any", "word")))
    end
    names[index] = column.name
  end
  for field in pairs(is_text) do
    if not is_used[field] then
      local problem = "a %s has no field %s of that type; its fields are %s"
      return problem:format(group.name, field, table.concat(names, ", "))
    end
  end
end

---@param is_text table<string, boolean> # the fields of one alternative
---@return string? problem
local function problem_in_added(is_text)
  for field in pairs(is_text) do
    if OF_THE_LINE[field] then
      return ("the event's line has a column '%s' of its own; give the field another name"):format(
        field
      )
    end
  end
end

---@param usual? lutra.EventGroup # that the event feeds, unless it `means` another
---@return lutra.Shape
local function event_shape(usual)
  return {
    required = { 1 },
    list = "string|table",
    fields = { units = "table", means = { one_of = field_map.FREQUENT, what = "meaning" } },
    check = function(event)
      local group = field_map.groups[event.means] or usual
      rule_of(event):check()
      for index = 1, #event do
        local is_text = fields_of(lutra.rule { alternative_of(event, index) })
        local problem
        if group then
          problem = problem_in_group(group, is_text)
        else
          problem = problem_in_added(is_text)
        end
        if problem then
          return problem
        end
      end
    end,
  }
end

local NAME = {
  type = "string",
  check = function(name)
    if not name:find "^%a[%w_]*$" then
      return "it must be the event's name alone, with no subsystem"
    end
  end,
}

local shape = { required = { "sched_switch" }, fields = {}, keys = NAME, values = event_shape() }
for name, group in pairs(field_map.frequent) do
  shape.fields[name] = event_shape(group)
end

local events = lutra.editable("formats/ftrace/events", shape)

local rules = {}

---By an event's name. Events that are written alike share one.
---@type table<string, lutra.Rule>
rules.by_event = {}

---The events that the user has added, and that get tables of their own.
---@type string[]
rules.ADDED = {}

local compiled = {}
for name, event in pairs(events) do
  compiled[event] = compiled[event] or rule_of(event)
  rules.by_event[name] = compiled[event]
  if event.means and not field_map.frequent[name] then
    field_map.frequent[name] = field_map.groups[event.means]
    table.insert(field_map.frequent[name].events, name)
  elseif not field_map.frequent[name] then
    table.insert(rules.ADDED, name)
  end
end
table.sort(rules.ADDED)

---Whether a payload fails its event's rule. That cannot be told of an event with no rule.
---@param name string
---@param payload string
---@return boolean
function rules.rejects(name, payload)
  local rule = rules.by_event[name]
  return rule ~= nil and not rule:parse(payload)
end

---Whether such events are known to have only one line.
---@param name string
---@return boolean
function rules.has_one_line(name)
  return rules.by_event[name] ~= nil or field_map.group_of(name) == field_map.groups.marker
end

return rules
