-- What a summary says first of a PoCL trace.
local QUEUES_SHOWN, BUILDS_SHOWN = 8, 5

---For how much of the trace something runs on each device or queue.
---@param trace lutra.Trace
---@param key "device"|"queue"
---@param add fun(name: string, value: any, unit?: lutra.Unit)
local function add_use(trace, key, add)
  local span = trace:span():select("dur = last - first"):get "dur"
  local keys = { key }
  if key == "queue" then -- each process numbers its own
    keys = { "process", "queue" }
  end
  local runs =
    trace.commands:where("running_dur and " .. key):with { ts = "start", dur = "running_dur" }
  -- A key whose runs all take no time has no row in the union, but is still shown.
  local busy = runs:group(keys):concat(runs:union(keys)):group(keys, "busy = sum(dur) or 0")
  for _, row in ipairs(busy:sort("-busy"):head(QUEUES_SHOWN):records()) do
    if span > 0 then
      local name = ("%s %d"):format(key, row[key])
      if row.process then
        name = name .. " of " .. row.process
      end
      add(name .. " busy, of the whole trace", 100 * row.busy / span, "percent")
    end
  end
end

---@param messages lutra.Table
---@param add fun(name: string, value: any, unit?: lutra.Unit)
local function add_messages(messages, add)
  local trips, failed = messages:where "dur", messages:value "count(failed)"
  if #trips > 0 then
    add("round trips", #trips)
    add("time in round trips", trips:value "sum(dur)", "duration")
    add("of that, in the server", trips:value "sum(server_dur)", "duration")
  end
  if failed > 0 then
    add("failed replies", failed)
  end
end

---@param trace lutra.Trace
---@return lutra.Fact[]
return function(trace)
  local facts = {}
  local function add(name, value, unit)
    if value then
      table.insert(facts, { name, value, unit })
    end
  end
  if #trace.commands > 0 then
    add("commands", #trace.commands)
    add("running time", trace.commands:value "sum(running_dur)", "duration")
    add_use(trace, "device", add)
    add_use(trace, "queue", add)
  end
  local builds = trace.builds:where("dur and side == 'client'"):sort "-dur"
  for _, program, dur in builds:head(BUILDS_SHOWN):rows("program", "dur") do
    add("build of program " .. (program or "?"), dur, "duration")
  end
  add_messages(trace.messages, add)
  if #trace.objects > 0 then
    add("objects never freed", trace.objects:value "count(side == 'client' and not freed)")
  end
  return facts
end
