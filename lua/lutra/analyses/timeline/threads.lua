-- A lane for each thread, with its states and its slices, and for each other track that has slices.
local coverage = require "lutra.models.common.coverage"
local kernel = require "lutra.models.kernel.threads"

local OWNER = { "tid", "async", "process", "track", "rank" }

---@param rows lutra.Table # slices or marks
---@param scheduled lutra.Table # `tid` of the threads that have states
---@return lutra.Table # with `key`: that thread's id, or a text for the track
local function with_key(rows, scheduled)
  return rows:ensure("thread", "process_name", table.unpack(OWNER)):per(OWNER, function(owners)
    return owners:join(scheduled:with "has_states = true", "tid"):select [[key =
      if has_states and not async then tostring(tid)
      else (tostring(rank) or '') .. ' ' .. (tostring(process) or '') .. ' ' .. (tostring(track) or '') end]]
  end)
end

---@param trace lutra.Trace
---@param states lutra.Table # with `key`
---@param window lutra.Window
---@return lutra.Table # their lanes, the most running time first
local function thread_lanes(trace, states, window)
  local runs = trace:narrow(states:where "state == 'Running'", window)
  local lanes = states
    :group({ "key", "tid" })
    :join(runs:group("key", "running = sum(dur)"), "key")
    :sort("-running", "tid")
    :drop "running"
  return lanes:beside(kernel.labels(trace, lanes))
end

-- A named thread is labelled as in the kernel's traces. Any other track needs its process to be told from others.
local TRACK_LABEL = {
  "id = tostring(track) or ''",
  "title = if thread ~= '' then thread end",
  "owner = if process_name ~= '' then process_name end",
  "owner = owner or (if tonumber(tostring(process)) then 'process ' else '' end) .. process",
  "own = title or (if tonumber(id) then 'track ' else '' end) .. id",
  [[label =
    if title and tid and contains(title, id) then title
    elseif title and tid then title .. ' (' .. id .. ')'
    else owner .. ' ' .. own or own end]],
  "label = if rank and process_name then 'rank ' .. rank .. ' ' .. label else label end",
}

---Async slices may last for as long as the trace does, so their tracks come after the threads.
---@param trace lutra.Trace
---@param named lutra.Table # slices with `key`
---@param open lutra.Table # unfinished ones, whose time is unknown
---@param window lutra.Window
---@return lutra.Table # their lanes, the most time in slices first
local function track_lanes(trace, named, open, window)
  local covered = trace:narrow(named:union "key", window):group("key", "time = number(sum(dur))")
  local lanes = named
    :distinct("key")
    :concat(open)
    :distinct("key")
    :join(covered, "key")
    :with("is_async = async == true")
  return trace
    :with_recorded_ids(lanes)
    :with(TRACK_LABEL)
    :select("key", "label", "time", "is_async")
    :beside(lanes:select("tid", "process", "track"))
    :sort("is_async", "-time", "key")
    :drop("time", "is_async")
end

---@param trace lutra.Trace
---@return lutra.Table # the slices that begin and never end, each until just after the trace does
local function unfinished_slices(trace)
  return trace.marks:ensure("tid"):where("kind == 'unfinished'"):with({
    "dur = $last - ts + 1",
    "name = name .. ' (no end)'",
    "async = tostring(track) ~= tostring(tid)",
  }, { last = trace:span():get "last" or 0 })
end

---@param trace lutra.Trace
---@param options lutra.Options
---@return lutra.LaneSource
return function(trace, options)
  local window = trace:window(options)
  local states = trace:optional("states", "ts", "dur", "tid", "state"):where "tid ~= 0"
  local scheduled = states:group "tid"
  if #states == 0 and #trace.marks == 0 then
    trace:need("slices", "slices or context switches", "lutra table lists what it has")
  end
  local all = with_key(trace:overlapping((trace:without_repeats(trace.slices)), window), scheduled)
  local open = with_key(trace:overlapping(unfinished_slices(trace), window), scheduled)
  local owned = trace:owned_by(scheduled:concat(all:distinct "key", open:distinct "key"), options)
  owned = owned:ensure("key"):select "key = key or tostring(tid)"
  local named = trace:narrow(all:semi_join(owned, "key"), { where = options.where })
  if options.where then
    owned, open = named:group "key", open:head(0)
  end
  open = open:semi_join(owned, "key")
  states = states:join(scheduled:with "key = tostring(tid)", "tid"):semi_join(owned, "key")
  local threads = scheduled:select "key = tostring(tid)"
  local on_tracks = named:anti_join(threads, "key")
  local open_on_tracks = open:anti_join(threads, "key")
  local of_threads = thread_lanes(trace, states, window)
  local of_tracks = track_lanes(trace, on_tracks, open_on_tracks, window)
  local layers = {
    trace:overlapping(states, window):map("state", "state:text", kernel.doing),
    trace:between():cross_join(of_threads:select "key"):with "state = 'not traced'",
    on_tracks:union("key"):with "state = 'in a slice'",
    open_on_tracks:union("key"):with "state = 'not traced'",
    coverage
      .inner_gaps(trace)
      :union()
      :cross_join(of_tracks:select "key")
      :with "state = 'not traced'",
  }
  if options.where then
    table.insert(layers, 4, all:union("key"):with "state = 'not chosen'")
  end
  return {
    lanes = of_threads:concat(of_tracks):with "weight = -row()",
    layers = layers,
    names = named
      :select("ts", "dur", "key", "name")
      :concat(open:select("ts", "dur", "key", "name")),
  }
end
