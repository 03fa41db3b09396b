-- One id for each thread and process of a combined trace. The files of one host share theirs, and ranks share none.
local lists = require "lutra.base.lists"
local new_builder = require "lutra.table.builder"
local threads = require "lutra.trace.combined.threads"

local identity = {}

---A thread of one file.
---@class lutra.PartThread
---@field tid integer
---@field os_tid integer
---@field process? string
---@field name? string
---@field is_real boolean # it is a thread of the host, and not a stream of a device
---@field host? integer # its id in the other files, if it is shared with them
---@field host_pid? integer
---@field is_disputed? boolean # several ranks seem to share it

---The ids that change, by the old id as text.
---@alias lutra.NewIds { tids: table<string, integer>, pids: table<string, integer|string> }

-- Linux's ids end at 4,194,304, and lutra's own start here.
local FIRST_OWN_ID = 1000000001

---@param part lutra.Part
---@return lutra.PartThread[]
local function threads_of(part)
  local trace = part.trace
  local rows = trace
    :optional("threads", "tid", "pid", "name", "os_tid")
    :with("process = tostring(pid)")
    :drop("raw")
  if not part.has_host_ids then
    local slices =
      trace:optional("slices", "tid", "process", "thread", "track"):drop("raw"):distinct "tid"
    local unlisted = slices
      :anti_join(rows, "tid")
      :select("tid", "process = tostring(process)", "name = thread", "track")
    -- Where threads shared a number, the track keeps it.
    rows = rows:concat(
      unlisted:with(
        "os_tid = if tid >= $own then tonumber(tostring(track)) end",
        { own = FIRST_OWN_ID }
      )
    )
  end
  rows = rows:where("tid"):with { "os_tid = os_tid or tid", "is_real = true" }
  local hosts = trace:optional("host_work", "track")
  if #hosts > 0 then
    local tracks = hosts:distinct("track"):select("track = tostring(track)"):values "track"
    rows = rows:with("is_real = tostring(os_tid) in $tracks", { tracks = tracks })
  end
  return rows:select("tid", "os_tid", "process", "name", "is_real"):records()
end

---@param part lutra.Part
---@return string[] # the ids of its processes, as text
local function processes_of(part)
  local trace, ids = part.trace, {}
  local sources = { processes = "pid", threads = "pid" }
  if not part.has_host_ids then
    sources.slices, sources.marks, sources.counters = "process", "process", "process"
  end
  for name, column in pairs(sources) do
    for _, id in trace:optional(name, column):group(column):where(column):rows() do
      ids[tostring(id)] = true
    end
  end
  return lists.sorted_keys(ids)
end

---@param part lutra.Part # whose threads gain their `host` ids
---@param matches lutra.Table # tid, host, host_pid
local function note_matches(part, matches)
  local by_tid = {}
  for _, match in ipairs(matches:records()) do
    by_tid[match.tid] = match
  end
  for _, thread in ipairs(part.threads) do
    local match = by_tid[thread.tid] or {}
    thread.host, thread.host_pid = match.host, match.host_pid
  end
end

---A thread that two ranks seem to share is at most one of theirs, and nothing says whose.
---@param parts lutra.Part[]
local function unshare_between_ranks(parts)
  local claims = {} ---@type table<integer, { thread: lutra.PartThread, rank: integer }[]>
  for _, part in ipairs(parts) do
    for _, thread in ipairs(part.threads) do
      if part.rank and thread.host then
        claims[thread.host] = claims[thread.host] or {}
        table.insert(claims[thread.host], { thread = thread, rank = part.rank })
      end
    end
  end
  for _, rivals in pairs(claims) do
    if rivals[1].rank ~= rivals[#rivals].rank then
      for _, rival in ipairs(rivals) do
        rival.thread.host, rival.thread.host_pid, rival.thread.is_disputed = nil, nil, true
      end
    end
  end
end

local DISPUTED = "threads with no states, because several ranks have a thread of their id that runs when %s shows it "
  .. "running. Open that host's rank alone, or put a pid_mapping.json beside each rank"
local UNMAPPED = "threads with no states, because %s has no thread of their id that runs when they do. If they were in "
  .. "a container, put pid_mapping.json beside the file; otherwise check the offset"

---@param part lutra.Part
---@param kernel lutra.Part
local function report_unmapped(part, kernel)
  for _, thread in ipairs(part.threads) do
    if thread.is_real and not thread.host then
      local message, example = UNMAPPED, thread.name or "thread"
      if thread.is_disputed then
        message = DISPUTED
      end
      if not example:find(tostring(thread.os_tid), 1, true) then
        example = ("%s (%d)"):format(example, thread.os_tid)
      end
      part.trace:report {
        kind = "unmapped_threads",
        message = message:format(kernel.trace.name),
        count = 1,
        example = example,
      }
    end
  end
end

---Finds the threads that each file shares with others.
---@param programs lutra.Part[] # the files without the scheduler's events
---@param kernels lutra.Part[]
local function share(programs, kernels)
  local unranked = lists.filter(programs, function(part)
    return not part.rank
  end)
  for _, part in ipairs(programs) do
    if #kernels > 0 then
      note_matches(part, threads.matched(part, kernels))
    elseif #unranked > 0 then
      note_matches(part, threads.as_stated(part))
    end
  end
  unshare_between_ranks(programs)
  for _, part in ipairs(programs) do
    if #kernels > 0 and not part.has_host_ids then
      report_unmapped(part, kernels[1])
    end
  end
end

---Hands out ids. One that is free stays as it is.
---@class lutra.IdPool
---@field taken table<string, true>
---@field next integer

---@param pool lutra.IdPool
---@param id string
---@return integer? # another, if that is in use
local function claim(pool, id)
  local new
  if pool.taken[id] then
    repeat
      new, pool.next = pool.next, pool.next + 1
    until not pool.taken[tostring(new)]
  end
  pool.taken[tostring(new or id)] = true
  return new
end

---A process is shared if its main thread is, or if the kernel puts one of its threads in a process of its number.
---@param part lutra.Part
---@return table<string, integer> # their ids in the other files
local function shared_processes(part)
  local shared = {}
  for _, thread in ipairs(part.threads) do
    if thread.host and thread.process == tostring(thread.os_tid) then
      shared[thread.process] = thread.host
    elseif thread.host and thread.process == tostring(thread.host_pid) then
      shared[thread.process] = shared[thread.process] or thread.host_pid
    end
  end
  return shared
end

---@param part lutra.Part
---@param number integer # of the file
---@param tids lutra.IdPool
---@param pids lutra.IdPool
---@return lutra.NewIds
local function new_ids_of(part, number, tids, pids)
  local new = { tids = {}, pids = {} }
  for _, thread in ipairs(part.threads) do
    local id = thread.host or claim(tids, tostring(thread.tid))
    if id ~= thread.tid then
      new.tids[tostring(thread.tid)] = id
    end
  end
  if part.has_host_ids then
    return new
  end
  local shared, origin = shared_processes(part), "file " .. number
  if part.rank then
    origin = "rank " .. part.rank
  end
  for _, process in ipairs(part.processes) do
    local id = shared[process] or claim(pids, process) ---@type integer|string|nil
    if id and not process:find "^%-?%d+$" then -- a made-up process has a name for an id
      id = ("%s (%s)"):format(process, origin)
    end
    if tostring(id) ~= process then
      new.pids[process] = id
    end
  end
  return new
end

---@param parts lutra.Part[] # each of which gains its `threads`
---@return table<lutra.Part, lutra.NewIds>
function identity.resolve(parts)
  local tids, pids = { taken = {}, next = FIRST_OWN_ID }, { taken = {}, next = FIRST_OWN_ID }
  local programs, kernels = {}, {}
  for _, part in ipairs(parts) do
    part.threads, part.processes = threads_of(part), processes_of(part)
    if part.has_switches then
      table.insert(kernels, part)
    else
      table.insert(programs, part)
    end
  end
  share(programs, kernels)

  for _, part in ipairs(parts) do
    for _, thread in ipairs(part.threads) do
      if part.has_switches or thread.host then
        tids.taken[tostring(thread.host or thread.tid)] = true
      end
    end
    if part.has_host_ids then
      for _, process in ipairs(part.processes) do
        pids.taken[process] = true
      end
    end
    for _, pid in pairs(shared_processes(part)) do
      pids.taken[tostring(pid)] = true
    end
  end
  local found = {}
  for number, part in ipairs(parts) do
    if part.has_switches then
      found[part] = { tids = {}, pids = {} }
    else
      found[part] = new_ids_of(part, number, tids, pids)
    end
  end
  return found
end

---A thread that is shared keeps the name that the kernel knows it by.
---@param part lutra.Part # a program's file
---@return lutra.Table # its rows of the combined trace's `threads`
function identity.threads(part)
  local new, rows =
    part.new_ids(), new_builder { "tid:int", "pid:int", "name:text", "os_tid:int", "rank:int" }
  for _, thread in ipairs(part.threads) do
    local pid = math.tointeger(tonumber(new.pids[thread.process] or thread.process or ""))
    rows:add(
      new.tids[tostring(thread.tid)] or thread.tid,
      pid,
      thread.name,
      thread.host or thread.os_tid,
      part.rank
    )
  end
  return rows:finish()
end

---@param part lutra.Part # a program's file
---@return lutra.Table # its rows of the combined trace's `processes`
function identity.processes(part)
  local new, shared, known = part.new_ids(), shared_processes(part), {}
  for _, process in
    ipairs(part.trace:optional("processes", "pid", "name", "label", "os_pid"):records())
  do
    known[tostring(process.pid)] = process
  end
  local rows = new_builder { "pid:int", "name:text", "os_pid:int", "label:text", "rank:int" }
  for _, id in ipairs(part.processes) do
    local number, process = math.tointeger(tonumber(id)), known[id] or {}
    if number then
      rows:add(
        new.pids[id] or number,
        process.name,
        shared[id] or process.os_pid or number,
        process.label,
        part.rank
      )
    end
  end
  return rows:finish()
end

return identity
