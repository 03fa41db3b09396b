-- The types and fields of records that the user has added, so that outputs can show them unasked.
local clock = require "lutra.formats.ascend.clock"
local lutra = require "lutra"
local schema = require "lutra.formats.ascend.schema"

local additions = {}

---@param fields lutra.RecordField[]
---@param bundled lutra.RecordField[]
---@return string[] # the names of those that are not bundled
local function added_fields(fields, bundled)
  local is_bundled, names = {}, {}
  for _, field in ipairs(bundled) do
    is_bundled[field[1]] = true
  end
  for _, field in ipairs(fields) do
    if not is_bundled[field[1]] then
      table.insert(names, field[1])
    end
  end
  return names
end

---With no `field`, the type itself is added; with no `type`, every record has the field.
---@type { kind: string, type?: integer, field?: string }[]
local ADDED = {}
for _, kind in ipairs(schema.KINDS) do
  local spec, bundled = schema.types[kind], schema.bundled[kind]
  for _, field in ipairs(added_fields(spec, bundled)) do
    table.insert(ADDED, { kind = kind, field = field })
  end
  for _, type in ipairs(schema.known_types(kind)) do
    local bundled_case = (bundled.cases or {})[type]
    if not bundled_case then
      table.insert(ADDED, { kind = kind, type = type })
    end
    for _, field in ipairs(added_fields(spec.cases[type], bundled_case or {})) do
      table.insert(ADDED, { kind = kind, type = type, field = field })
    end
  end
end

local PAST_THE_END = "%s: the field '%s', which an override of formats/ascend/types adds to %s, lies past the "
  .. "end of every such record"

---@param trace lutra.Trace
---@return lutra.Table # kind, type, field, and its `records`, `least` and `greatest`
function additions.table(trace)
  local rows = lutra.builder {
    "kind:text",
    "type:int",
    "field:text",
    "records:int",
    "least:text",
    "greatest:text",
  }
  for _, added in ipairs(ADDED) do
    local records = trace[added.kind]
    if added.type then
      records = records:where("type == $type", added)
    end
    local values = records:select { x = added.field or "nil" }
    local least, greatest = values:value "tostring(min(x))", values:value "tostring(max(x))"
    if added.field and #records > 0 and not least then
      lutra.fail(PAST_THE_END:format(trace.name, added.field, added.kind))
    end
    rows:add(added.kind, added.type, added.field, #records, least, greatest)
  end
  return rows:finish()
end

---@param trace lutra.Trace
---@return lutra.Table[] # for each added type, its records that have a time: device, stream, task, ts and name
function additions.instants(trace)
  local found = {}
  for _, kind, type in trace.additions:where("not field"):rows("kind", "type") do
    local rows = trace[kind]
      :ensure("stream", "task", "syscnt")
      :where("type == $type and syscnt", { type = type })
    rows = clock.convert(trace, rows, { ts = "syscnt" }):select(
      { "device", "stream", "task", "ts", "name = $name" },
      { name = ("%s type %d"):format(kind, type) }
    )
    table.insert(found, rows)
  end
  return found
end

return additions
