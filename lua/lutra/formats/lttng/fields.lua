-- Reading some fields of events by their names, whether the trace is a folder or babeltrace's text.
local payload = require "lutra.formats.lttng.payload"

---@param entry lutra.FieldsEntry|string
---@return lutra.CtfColumn
local function as_column(entry)
  if type(entry) == "string" then
    return { name = entry, type = "name", keys = { entry } }
  end
  local keys = entry.key or entry[1]
  if type(keys) == "string" then
    keys = { keys }
  end
  if entry[2] == "bytes" then
    return { name = entry[1], type = "int", unit = "bytes", keys = keys }
  end
  return { name = entry[1], type = entry[2] or "name", keys = keys }
end

---@param entries (lutra.FieldsEntry|string)[] # as for `lutra.fields`; no key may be in two of them
---@param scope? "payload"|"context" # the first, unless given
---@return fun(trace: lutra.Trace, rows: lutra.Table): lutra.Table # which adds those columns to rows of events
return function(entries, scope)
  local in_text
  return function(trace, rows)
    if not trace:is_binary() then
      in_text = in_text or payload:pick(entries)
      return rows:match(scope or "payload", in_text)
    end
    local columns = {}
    for index, entry in ipairs(entries) do
      columns[index] = as_column(entry)
    end
    return rows:beside(
      require("lutra.formats.lttng.ctf.fields").of(trace, rows, columns, scope or "payload")
    )
  end
end
