-- Reading some fields of events by their names, whether the trace is a folder or babeltrace's text.
local payload = require "lutra.formats.lttng.payload"

---@param entries (lutra.FieldsEntry|string)[]
---@return lutra.CtfColumn[]
local function as_columns(entries)
  local columns = {}
  for index, given in ipairs(entries) do
    local entry = type(given) == "table" and given or { given }
    local keys, is_bytes = entry.key or entry[1], entry[2] == "bytes"
    columns[index] = {
      name = entry[1],
      type = is_bytes and "int" or entry[2] or "name",
      unit = is_bytes and "bytes" or nil,
      keys = type(keys) == "table" and keys or { keys },
    }
  end
  return columns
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
    return rows:beside(
      require("lutra.formats.ctf.fields").of(trace, rows, as_columns(entries), scope or "payload")
    )
  end
end
