-- People see the ids that were recorded, even where two threads or processes shared one.

local ids = {}

local THREADS = { "tid", "other_tid", "track" }
local PROCESSES = { "pid", "process" }

---@param rows lutra.Table
---@param columns string[]
---@param renumbered lutra.Table # `id`, and the `recorded` one
---@return lutra.Table
local function replaced(rows, columns, renumbered)
  for _, name in ipairs(#renumbered > 0 and columns or {}) do
    if rows:has(name) then
      local as_recorded = renumbered:select("_id = tostring(id)", "_recorded = recorded")
      local found =
        rows:select(("_id = tostring(%s)"):format(name)):join(as_recorded, "_id"):select "_recorded"
      local is_number = rows:select(name):columns()[1].type == "int"
      local value = is_number and "_recorded" or "tostring(_recorded)"
      rows = rows:beside(found):with({ [name] = value .. " or " .. name }):drop "_recorded"
    end
  end
  return rows
end

---@param trace lutra.Trace
---@param rows lutra.Table # an answer, with its notes
---@return lutra.Table # in which the columns of ids have the recorded ones
function ids.shown(trace, rows)
  local threads = trace:optional("threads", "tid", "os_tid"):where "os_tid and os_tid ~= tid"
  local processes = trace:optional("processes", "pid", "os_pid"):where "os_pid and os_pid ~= pid"
  if #threads + #processes == 0 then
    return rows
  end
  local shown = replaced(rows, THREADS, threads:select("id = tid", "recorded = os_tid"))
  shown = replaced(shown, PROCESSES, processes:select("id = pid", "recorded = os_pid"))
  return shown == rows and rows or shown:with_note(rows:notes())
end

---@param trace lutra.Trace
---@param rows lutra.Table # a command's answer
---@return lutra.Table rows
---@return fun(file: file*) # which shows it to people
function ids.answer(trace, rows)
  return rows, function(file)
    ids.shown(trace, rows):write(file)
  end
end

return ids
