-- The names of threads and processes, for the models' own tables.
local threads = require "lutra.models.kernel.threads"

local names = {}

---Only each thread's last name is read, unless some such switch has none.
---@param switches lutra.Table
---@param side "prev"|"next"
---@return lutra.Table # tid, name, and `at`: the row of its last switch on that side
local function last_names(switches, side)
  local rows = switches:select(("tid = %s_tid"):format(side), ("name = %s_comm"):format(side))
  local places = rows:group("tid", "at = last(row())")
  local last = rows:pick(places, "at"):beside(places:select "at")
  if #last:where "tid and not name" == 0 then
    return last
  end
  return rows:group("tid", { "at = last(row())", "name = last(name)" })
end

---@param switches lutra.Table
---@return lutra.Table # each thread's `tid`, its last `name` in them, and the time at which it was last `switched`
function names.in_switches(switches)
  local latest = last_names(switches, "prev")
    :concat(last_names(switches, "next"))
    :sort("at")
    :group("tid", { "name = last(name)", "at = last(at)" })
  return latest:beside(switches:select("switched = ts"):drop("raw"):pick(latest, "at")):drop "at"
end

---A name in a switch is the one at that time. Any other may have been looked up later, or cut short. So the
---switches have the last word, unless the thread was renamed after its last one.
---@param known lutra.Table # tid, pid, name, os_tid, renamed: what the format knows, the latest last
---@param switches lutra.Table
---@return lutra.Table # tid, pid, name, os_tid; and `is_searched`, for the model `markers`
function names.of_threads(known, switches)
  return known
    :ensure("is_searched")
    :select("tid", "pid", "known_name = name", "os_tid", "renamed", "is_searched")
    :concat(names.in_switches(switches))
    :where("tid > 0")
    :group("tid", {
      "pid = last(pid)",
      "name = if last(renamed) > last(switched) then last(known_name) else last(name) or last(known_name) end",
      "os_tid = last(os_tid) or first(tid)",
      "is_searched = last(is_searched)",
    })
    :with("name = name .. ''") -- as a symbol, so that showing it reads no part of a large input
    :sort "tid"
end

---A process that the format does not name is called as its main thread is.
---@param all lutra.Table # the threads
---@param known lutra.Table # pid, name, os_pid: what the format knows of processes
---@return lutra.Table # pid, name, os_pid
function names.of_processes(all, known)
  return all
    :select("pid", "name = if tid == pid then name end", "os_pid = if tid == pid then os_tid end")
    :concat(known:select("pid", "name", "os_pid"))
    :where("pid")
    :group("pid", { "name = last(name)", "os_pid = first(os_pid) or first(pid)" })
    :sort "pid"
end

---@param trace lutra.Trace
---@param slices lutra.Table # with `process`, `tid` and `async`
---@return lutra.Table # with the names of its `thread` and its process; an async slice is on no thread
function names.on_slices(trace, slices)
  local owners = slices:select("pid = process", "tid = if not async then tid end")
  local named = threads.with_process_names(trace, owners):drop "pid"
  return slices:beside(threads.with_names(trace, named):select("thread = name", "process_name"))
end

return names
