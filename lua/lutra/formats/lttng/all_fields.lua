-- Every field of some events: those of the payload, and then those of the contexts.
local common_fields = require "lutra.formats.common.fields"
local lines = require "lutra.formats.lttng.lines"

-- These give an event's own columns.
local IS_ID = { pid = true, vpid = true, tid = true, vtid = true }

---@param fields lutra.Table
---@param contexts lutra.Table
---@return lutra.Table # in which a context that has a field's name is called context_NAME
local function with_contexts(fields, contexts)
  for _, column in ipairs(contexts:columns()) do
    if not IS_ID[column.name] then
      local name = column.name
      if fields:has(name) then
        name = "context_" .. name
      end
      fields = fields:beside(contexts:select { [name] = ("`%s`"):format(column.name) })
    end
  end
  return fields
end

---@param trace lutra.Trace
---@param events lutra.Table # of one name
---@return lutra.Table?
---@return boolean? # whether those hold all that the payloads do
return function(trace, events)
  if trace:is_binary() then
    local all = require("lutra.formats.lttng.ctf.fields").all
    local fields, is_whole = all(trace, events, "payload")
    return with_contexts(fields, (all(trace, events, "context"))), is_whole
  elseif #events == 0 then
    return nil
  end
  local fields, is_whole = common_fields.in_text(events, events:value "first(name)")
  local blocks = lines
    .read(trace).events
    :where("context or own_context")
    :select("at = position(raw)", "context", "own_context")
  blocks = events:select("at = position(raw)"):join(blocks, "at")
  for _, block in ipairs { "context", "own_context" } do
    fields = with_contexts(fields, (common_fields.in_text(blocks:select { payload = block })))
  end
  return fields, is_whole
end
