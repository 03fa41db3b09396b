-- The processes, threads and tracks that a window is drawn on. Perfetto numbers processes and threads, so a process
-- that has only a name gets a made-up number, and a stream or a queue is a named track of its process.
local messages = require "lutra.layouts.perfetto.messages"

local tracks = {}

local MADE_UP, LAST_ID = 1 << 30, (1 << 31) - 1

-- Rows with the same values in these columns are on one track.
local PLACE = { "process", "tid", "is_on_thread", "track", "lane", "is_counter" }

---@param text string
---@return integer? # if it may be an id that a kernel gave
local function as_id(text)
  if text:find "^[1-9]%d*$" and tonumber(text) <= LAST_ID then
    return math.tointeger(tonumber(text))
  end
end

---The kernel knows best what a thread is called, and whose it is. Without it, `threads` may take the streams of
---several processes for one thread.
---@param window lutra.ExportedWindow
---@return boolean
local function has_kernel(window)
  return window.kernel ~= nil and #window.kernel.states > 0
end

---@param rows lutra.Table # process, track, tid, async, is_counter
---@param window lutra.ExportedWindow
---@return lutra.Table # in which `tid` is null but for a thread, and `is_on_thread` says that the track is its own
local function with_threads(rows, window)
  local keys = { "process", "track", "tid", "async", "is_counter" }
  local owners = window.threads
    :where("pid and $has_kernel", { has_kernel = has_kernel(window) })
    :select("tid", "owner = tostring(pid)")
    :distinct "tid"
  local places = rows:per(keys, function(distinct)
    return distinct:map("process", "pid:int", as_id):join(owners, "tid"):select({
      "is_own = not (async or is_counter) and (not track or track == tostring(tid))",
      "has_ids = tid > 0 and tid <= $last and (pid ~= nil or not process)",
      "thread_id = if has_ids and (is_own or async or is_counter) then tid end",
      "thread_process = if thread_id then owner or process or tostring(tid) end",
    }, { last = LAST_ID })
  end)
  return places:with {
    "tid = thread_id",
    "process = thread_process or process",
    "is_on_thread = tid ~= nil and is_own",
    "track = if not is_on_thread then track end",
  }
end

---@param places lutra.Table
---@param window lutra.ExportedWindow
---@return lutra.Table # process, pid, own_name
local function processes_of(places, window)
  local known = window.processes
    :select("process = tostring(pid)", "known_name = tostring(name)", "label = tostring(label)")
    :distinct "process"
  return places
    :where("process")
    :group("process", { "given_name = first(process_name)", "rank = first(rank)" })
    :map("process", "pid:int", as_id)
    :join(known, "process")
    :with({
      "own_name = known_name or given_name or (if not pid then process end)",
      "lacks_label = label ~= '' and not contains(own_name or '', label)",
      "own_name = if lacks_label then (own_name or process) .. ' ' .. label else own_name end",
      "ending = '(rank ' .. rank .. ')'",
      "lacks_rank = rank and not contains(own_name or '', ending)",
      "own_name = if lacks_rank then (own_name or process) .. ' ' .. ending else own_name end",
      "pid = pid or $made_up + row()",
    }, { made_up = MADE_UP })
    :select("process", "pid", "own_name", "kind = 'process'", "uuid = row()")
end

---@param places lutra.Table # with `pid`
---@param window lutra.ExportedWindow
---@param taken integer # uuids
---@return lutra.Table # pid, tid, own_name
local function threads_of(places, window, taken)
  local known = window.threads:select("tid", "known_name = tostring(name)"):distinct "tid"
  return places
    :where("tid")
    :group({ "pid", "tid" }, "given_name = first(if is_on_thread then thread end)")
    :join(known, "tid")
    :select({
      "pid",
      "tid",
      "own_name = if $has_kernel then known_name or given_name else given_name or known_name end",
      "kind = 'thread'",
      "uuid = $taken + row()",
    }, { taken = taken, has_kernel = has_kernel(window) })
end

---Writes a descriptor for each track that the rows are on. Slices that overlap without nesting go on more tracks of the
---same name.
---@param file file*
---@param rows lutra.Table # ts, dur, depth; process, process_name, rank, track, thread, tid, async, is_counter
---@param window lutra.ExportedWindow
---@return lutra.Table # with the `uuid` of its track
function tracks.write(file, rows, window)
  rows = with_threads(rows, window)
    :lanes({ "process", "tid", "is_on_thread", "track" })
    :with("lane = lane or 1")
    :over(PLACE, "place = first(row())")
  local places = rows:group(
    { "place", table.unpack(PLACE) },
    { "process_name = first(process_name)", "thread = first(thread)", "rank = first(rank)" }
  )
  local processes = processes_of(places, window)
  places = places:join(processes:select("process", "pid", "process_uuid = uuid"), "process")
  local threads = threads_of(places, window, #processes)
  places = places:join(threads:select("pid", "tid", "thread_uuid = uuid"), { "pid", "tid" }):with({
    "is_named = not is_on_thread or lane > 1",
    "uuid = if is_named then $taken + row() else thread_uuid end",
  }, { taken = #processes + #threads })
  local named = places:where("is_named"):with {
    "kind = if is_counter then 'counter' else 'track' end",
    "name = if tonumber(track) then thread or track else track or thread or 'slices' end",
    "name = if is_on_thread then 'overlapping slices' else name end",
    "parent = thread_uuid or process_uuid",
  }
  messages.track:write(
    file,
    processes:concat(threads, named:select("uuid", "kind", "name", "parent"))
  )
  return rows:join(places:select("place", "uuid"), "place")
end

---Says which process each of the kernel's threads belongs to.
---@param file file*
---@param window lutra.ExportedWindow # that has a `kernel`
---@param ts integer
function tracks.write_tree(file, window, ts)
  local known = window.kernel --[[@as lutra.ExportedKernel]]
  local seen =
    known.states:select("tid"):concat(known.states:select "tid = waker", known.sched:select "tid")
  local threads =
    window.threads:where("tid > 0 and pid > 0"):semi_join(seen, "tid"):with "parent = 1"
  local processes =
    threads:group("pid"):join(window.processes:distinct "pid", "pid"):with "parent = 1"
  local tree = threads:head(1):select({ "ts = $ts" }, { ts = ts })
  messages.process_tree:write(file, tree, { processes = processes, threads = threads })
end

return tracks
