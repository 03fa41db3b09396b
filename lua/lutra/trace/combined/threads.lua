-- Which of the kernel's threads a program's threads are. In a container a profile has the container's ids, so a
-- number alone proves nothing: the kernel's thread must also be running when the program's does something.
local cjson = require "cjson.safe"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local new_builder = require "lutra.table.builder"

local threads = {}

local MAPPING = "pid_mapping.json"

---Nested containers give an id for each, the innermost last.
---@param entry any # of the mapping
---@return integer?
local function inner_id(entry)
  if type(entry) ~= "table" then
    return nil
  elseif type(entry.NSpid) == "number" then
    return math.tointeger(entry.NSpid)
  end
  return math.tointeger(tonumber(tostring(entry.NSpid):match "(%d+)%s*$"))
end

---@param part lutra.Part
---@param kernels lutra.Part[]
---@return table<integer, integer[]> # for each id in a container, the host's ids that may be it
local function mapping_for(part, kernels)
  local source
  for _, near in ipairs(lists.extend({ part }, kernels)) do
    source = source or near.trace:neighbour(MAPPING) or near.trace:neighbour("../" .. MAPPING)
  end
  if not source then
    return {}
  end
  local entries, problem = cjson.decode(source:text():bytes())
  if type(entries) ~= "table" then
    errors.fail(
      ("%s is not a JSON object of processes: %s"):format(
        source.name,
        problem or "it holds a single value"
      )
    )
  end
  local hosts = {}
  for _, key in ipairs(lists.sorted_keys(entries)) do
    local host, inner = math.tointeger(tonumber(key)), inner_id(entries[key])
    if host and inner and inner ~= host then
      hosts[inner] = lists.extend(hosts[inner] or {}, { host })
    end
  end
  return hosts
end

---@param part lutra.Part
---@param mapping table<integer, integer[]>
---@return lutra.Table # `tid` of each of its threads, with each `os_tid` that it may have on the host, and whether
---that `is_mapped`
local function host_ids_of(part, mapping)
  local rows, is_contained = new_builder { "tid:int", "os_tid:int", "is_mapped:bool" }, false
  local of_host = lists.filter(part.threads, function(thread)
    return thread.is_real
  end)
  for _, thread in ipairs(of_host) do
    is_contained = is_contained or mapping[thread.os_tid] ~= nil
  end
  for _, thread in ipairs(of_host) do
    local ids = { thread.os_tid }
    if is_contained then
      ids = mapping[thread.os_tid] or {}
    end
    for _, id in ipairs(ids) do
      rows:add(thread.tid, id, is_contained)
    end
  end
  return rows:finish()
end

---A slice that lasts for most of the file may have been open before it, so its start disproves nothing.
---@param part lutra.Part
---@return lutra.Table # ts, tid: when its threads were running, on the combined clock; and whether that `is_sure`
local function activity_of(part)
  local rows
  if part.has_host_ids then
    rows = part.trace:optional("markers", "ts", "tid"):with "is_sure = true"
  else
    rows = part.trace
      :optional("slices", "ts", "dur", "tid", "async")
      :where("tid and not async")
      :with("is_sure = 2 * dur < $length", { length = (part.last or 0) - (part.first or 0) })
  end
  return rows:select({ "ts = ts + $offset", "tid", "is_sure" }, { offset = part.offset }):drop "raw"
end

---@param candidates lutra.Table # tid, host
---@param activity lutra.Table
---@param kernel lutra.Part
---@return lutra.Table # the candidates, with how often each was `on` and `off` the CPUs at those times
local function with_evidence(candidates, activity, kernel)
  local states = kernel.trace
    :optional("states", "ts", "dur", "tid", "state")
    :semi_join(candidates, "tid = host")
    :select(
      { "ts = ts + $offset", "dur", "host = tid", "is_running = state == 'Running'" },
      { offset = kernel.offset }
    )
  local counts = activity:join(candidates, "tid"):enclosing(states:drop "raw", "host"):group(
    { "tid", "host" },
    { "on = count(is_running)", "off = count(is_sure and is_running == false)" }
  )
  return candidates:join(counts, { "tid", "host" }):with { "on = on or 0", "off = off or 0" }
end

-- Times are rounded, and clocks are tied to some microseconds, so a few slices may seem to start off the CPUs.
local MOST_OFF = 1 / 10

---@param part lutra.Part
---@param kernel lutra.Part
---@param matches lutra.Table # with `on` and `off`
local function report_contradictions(part, kernel, matches)
  local worst = matches
    :where("off >= 3 and off > $most * (on + off)", { most = MOST_OFF })
    :sort("-off")
    :records()[1]
  if worst then
    local message =
      "the offset is probably wrong: %d of %d slices of thread %d start while %s shows it off the CPUs"
    part.trace:report {
      kind = "doubtful_clock",
      message = message:format(worst.off, worst.on + worst.off, worst.os_tid, kernel.trace.name),
    }
  end
end

---@param part lutra.Part # a file without the scheduler's events
---@param kernels lutra.Part[] # those with them
---@return lutra.Table # `tid` of each thread that is known to the kernel, its id there as `host`, and its `host_pid`
function threads.matched(part, kernels)
  local mapping = {}
  if not part.has_host_ids then
    mapping = mapping_for(part, kernels)
  end
  local wanted, activity, found = host_ids_of(part, mapping), activity_of(part), {}
  for index, kernel in ipairs(kernels) do
    local known = kernel.trace:optional("threads", "tid", "pid", "os_tid")
    local candidates =
      wanted:join(known:select("host = tid", "host_pid = pid", "os_tid = os_tid or tid"), "os_tid")
    found[index] = candidates:where "host"
    -- What the kernel itself has written needs no proof, unless it gave the id to several threads.
    if not part.has_host_ids or #found[index]:distinct "tid" < #found[index] then
      local matches =
        with_evidence(found[index], activity, kernel):where "on >= off and (on > 0 or is_mapped)"
      report_contradictions(part, kernel, matches)
      found[index] = matches:drop("on", "off")
    end
  end
  return found[1]
    :concat(table.unpack(found, 2))
    :distinct({ "tid", "host" })
    :over("tid", "is_only = whole(count()) == 1")
    :where "is_only"
end

---With no kernel's trace to check against, the files of one host share what the mapping or the numbers say.
---@param part lutra.Part
---@return lutra.Table # as `matched` gives
function threads.as_stated(part)
  return host_ids_of(part, mapping_for(part, {}))
    :over("tid", "is_only = whole(count()) == 1")
    :where("is_only")
    :select("tid", "host = os_tid", "host_pid = null(tid)")
end

return threads
