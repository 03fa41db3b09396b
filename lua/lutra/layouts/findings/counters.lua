-- The process with the most memory of its own, and the one whose memory grew most. A trace that shows threads
-- or slices was recorded for those, and is spared the reading of its counters.
local lutra = require "lutra"
local words = require "lutra.layouts.findings.words"

-- The first that a trace has counts. Old kernels do not split the resident memory.
local MEASURES = {
  { name = "mem.rss.anon", words = "anonymous memory" },
  { name = "mem.rss", words = "resident memory" },
}

local NOTABLE_GROWTH = 1 << 20

---@param trace lutra.Trace
---@param rows lutra.Table # whose first has the `process`
---@return string
local function process_of(trace, rows)
  local first = rows:head(1):select "process"
  local name =
    trace:optional("processes", "pid", "name"):semi_join(first, "pid = process"):get "name"
  local pid = trace:with_recorded_ids(first):get "process"
  if name then
    return ("%s (%d)"):format(words.name(name), pid)
  end
  return ("process %d"):format(pid)
end

---@param trace lutra.Trace
---@param values lutra.Table # of one name
---@param measure { name: string, words: string }
---@return lutra.Finding
local function of_memory(trace, values, measure)
  local processes = values:group(
    "process",
    { "peak = round(max(value))", "growth = round(last(value) - first(value))" }
  )
  local largest, grown = processes:sort "-peak", processes:sort "-growth"
  local text = ("The most %s recorded is %s, in %s."):format(
    measure.words,
    lutra.show(largest:get "peak", "bytes"),
    process_of(trace, largest)
  )
  if grown:get "growth" >= NOTABLE_GROWTH then
    text = ("%s It grew most in %s, by %s."):format(
      text,
      process_of(trace, grown),
      lutra.show(grown:get "growth", "bytes")
    )
  end
  return { text, command = { "counters", measure.name, "--top", 10 } }
end

---@type lutra.Finder
return {
  needs = { "counters" },
  find = function(trace, scope, say)
    if #trace:optional("sched", "ts") > 0 or #trace.slices > 0 then
      return
    end
    local sizes = trace.counters:ensure("unit"):where "unit == 'bytes' and process"
    for _, measure in ipairs(MEASURES) do
      local values = trace:narrow(sizes:where("name == $name", measure), trace:window(scope))
      if #values > 0 then
        return say(of_memory(trace, values, measure))
      end
    end
  end,
}
