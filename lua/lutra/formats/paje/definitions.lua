-- A Paje file starts by defining the fields of each kind of line. This turns those definitions into a rule.
local lutra = require "lutra"

local definitions = {}

local MOST_DEFINITIONS, MOST_FIELDS = 100, 24

-- For each kind of line: its name in the rule, and the column that each field goes to. Every kind reads `Time`.
-- The kinds come in the order in which lines are tried, the commonest first.
-- stylua: ignore
local KINDS = {
  { "PajePushState",           "push",      Type = "type", Container = "container", Value = "value",
                                            Fname = "file", Lnumber = "line" },
  { "PajePopState",            "pop",       Type = "type", Container = "container" },
  { "PajeStartLink",           "start",     Type = "type", StartContainer = "container", SourceContainer = "container",
                                            Key = "key", Size = "bytes" },
  { "PajeEndLink",             "end",       Type = "type", EndContainer = "container", DestContainer = "container",
                                            Key = "key" },
  { "PajeAddVariable",         "add",       Type = "type", Container = "container", Value = "amount" },
  { "PajeSubVariable",         "subtract",  Type = "type", Container = "container", Value = "amount" },
  { "PajeSetVariable",         "set",       Type = "type", Container = "container", Value = "amount" },
  { "PajeCreateContainer",     "create",    Alias = "container", Name = "value" },
  { "PajeDestroyContainer",    "destroy",   Name = "container" },
  { "PajeDefineEntityValue",   "value",     Alias = "alias", Name = "value", Type = "type", EntityType = "type" },
  { "PajeDefineContainerType", "type",      Alias = "type", Name = "value" },
  { "PajeDefineStateType",     "type",      Alias = "type", Name = "value" },
  { "PajeDefineLinkType",      "type",      Alias = "type", Name = "value" },
  { "PajeDefineVariableType",  "type",      Alias = "type", Name = "value" },
  { "PajeDefineEventType",     "type",      Alias = "type", Name = "value" },
}

definitions.COLUMNS =
  { "ts", "type", "container", "value", "alias", "key", "bytes", "amount", "file", "line" }

local BARE = '{%s:[^%%s"]}'
local FIELDS = {
  ts = "{ts:seconds}",
  amount = "{amount:float}",
  key = '{?"?}{key:text}{?"?}',
  line = "{line:id}",
  bytes = '{?{bytes:bytes}?}{?{_:[^%s"]}?}', -- which may be NA
}

---@class lutra.PajeDefinition
---@field kind string
---@field id string # the word that its lines start with
---@field fields string[]

---@param trace lutra.Trace
---@return lutra.PajeDefinition[] # those that are complete
local function definitions_in(trace)
  local source, found = trace.source, {}
  local start = source:find "%EventDef"
  while start do
    local stop = source:find("%EndEventDef", start)
    if not stop then
      break
    end
    local text = source:bytes(start, stop)
    local kind, id, body = text:match "^%%EventDef[ \t]+(%w+)[ \t]+(%w+)(.*)"
    local fields = {}
    for name in (body or ""):gmatch "\n%%[ \t]*(%S+)" do
      table.insert(fields, name)
    end
    if #found == MOST_DEFINITIONS or #fields > MOST_FIELDS then
      local problem = "%s defines more than %d kinds of line, or one with more than %d fields"
      lutra.fail(problem:format(trace.name, MOST_DEFINITIONS, MOST_FIELDS))
    elseif kind then
      table.insert(found, { kind = kind, id = id, fields = fields })
    end
    start = source:find("%EventDef", stop)
  end
  return found
end

---@param column string
---@param may_be_quoted boolean
---@return string # the part of a template that reads it
local function field_of(column, may_be_quoted)
  if FIELDS[column] then
    return FIELDS[column]
  end
  local bare = BARE:format(column)
  if may_be_quoted then
    return ('{?"{%s}"?}{?%s?}'):format(column, bare)
  end
  return bare
end

---@param definition lutra.PajeDefinition
---@param kind table # of KINDS
---@param may_be_quoted boolean
---@return string
local function template_of(definition, kind, may_be_quoted)
  local parts, is_read = { definition.id }, {}
  for _, field in ipairs(definition.fields) do
    local column = kind[field]
    if field == "Time" then
      column = "ts"
    end
    if not column or is_read[column] then
      column = "_"
    end
    is_read[column] = true
    table.insert(parts, field_of(column, may_be_quoted or column == "file"))
  end
  local template = table.concat(parts, " ")
  if kind[2] == "pop" then
    return template .. '{? "{_:rest}?}' -- SimGrid adds the call's location, which it does not define
  end
  return template
end

---The column `rule` gives a line's kind. It is `unread` for one that is defined but not among the KINDS, and
---`damaged` for one that fits no definition.
---@param trace lutra.Trace
---@return lutra.Rule
function definitions.rule(trace)
  local defined, alternatives, is_known = definitions_in(trace), {}, {}
  if #defined == 0 then
    lutra.fail(trace.name .. " has no complete %EventDef, so its lines cannot be read")
  end
  for _, may_be_quoted in ipairs { false, true } do
    for _, kind in ipairs(KINDS) do
      is_known[kind[1]] = true
      for _, definition in ipairs(defined) do
        if definition.kind == kind[1] then
          table.insert(alternatives, { kind[2], template_of(definition, kind, may_be_quoted) })
        end
      end
    end
  end
  for _, definition in ipairs(defined) do
    if not is_known[definition.kind] then
      table.insert(alternatives, { "unread", definition.id .. " {_:rest}" })
    end
  end
  table.insert(alternatives, { "header", "{_:[#%%]}{_:rest}", ignore = true })
  table.insert(alternatives, { "damaged", "{_:rest}" })
  return lutra.rule(alternatives)
end

return definitions
