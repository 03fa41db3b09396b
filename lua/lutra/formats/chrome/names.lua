-- The names of processes and tracks. They may stand anywhere in the file, and the last one counts.
local lutra = require "lutra"
local reading = require "lutra.formats.chrome.reading"

local names = {}

local GIVEN = lutra.json { { "text", key = "name" }, "labels" }

-- An event may lack either id, and a null would match nothing in a join.
local KEYS = { "process_key = process or ''", "track_key = track or ''" }

---The names of `processes` and `tracks`, by the KEYS.
---@type fun(trace: lutra.Trace): { processes: lutra.Table, tracks: lutra.Table }
local given_names = lutra.cached(function(trace)
  local rows = reading.document(trace).events:where("phase == 'M'"):match("args", GIVEN):with(KEYS)
  return {
    processes = rows:group("process_key", {
      "process_name = last(name == 'process_name' and text)",
      "label = last(name == 'process_labels' and labels)",
    }),
    tracks = rows
      :where("name == 'thread_name'")
      :group({ "process_key", "track_key" }, "thread = last(text)"),
  }
end)

---@param trace lutra.Trace
---@param rows lutra.Table # with `process` and `track`
---@return lutra.Table # with `process_name`, `label` and `thread`
function names.added_to(trace, rows)
  local given = given_names(trace)
  return rows
    :with(KEYS)
    :join(given.processes, "process_key")
    :join(given.tracks, { "process_key", "track_key" })
    :drop("process_key", "track_key")
end

local WHOLE = lutra.json { { "number", "int", key = "" } }

---@param rows lutra.Table
---@param id string # a column of text
---@param name string
---@return lutra.Table # with a column of that name: the id, if it is a whole number
function names.with_number(rows, id, name)
  return rows:beside(rows:select({ id = id }):match("id", WHOLE):select { [name] = "number" })
end

---@param trace lutra.Trace
---@return lutra.Table # pid, name, label
function names.processes(trace)
  local named = names.with_number(given_names(trace).processes, "process_key", "pid")
  return named
    :where("pid and (process_name or label)")
    :select("pid", "name = process_name", "label")
end

return names
