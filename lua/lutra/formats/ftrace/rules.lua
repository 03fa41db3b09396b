-- formats/ftrace/events, checked, with a rule for each event.
local field_map = require "lutra.formats.common.field_map"
local lutra = require "lutra"

-- The columns that the table of an added event has from the event's line.
local OF_THE_LINE = { ts = true, cpu = true, tid = true, pid = true, comm = true }

---@param event table
---@param first? integer
---@param last? integer
---@return lutra.Rule # of these alternatives, or all; it has the column `rule`
local function rule_of(event, first, last)
  local spec = { units = not first and event.units or nil }
  for index = first or 1, last or #event do
    spec[#spec + 1] = type(event[index]) == "string" and { tostring(index), event[index] }
      or event[index]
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
      local kind = column.type == "any" and "word" or column.type
      return ("each alternative of a %s needs the field {%s:%s}"):format(
        group.name,
        column.name,
        kind
      )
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
        local is_text = fields_of(rule_of(event, index, index))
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

---By an event's name. Events that are written alike share one.
---@type table<string, lutra.Rule>
local rules = {}

local by_event = {}
for name, event in pairs(events) do
  by_event[event] = by_event[event] or rule_of(event)
  rules[name] = by_event[event]
  if event.means and not field_map.frequent[name] then
    field_map.frequent[name] = field_map.groups[event.means]
    table.insert(field_map.frequent[name].events, name)
  end
end

return rules
