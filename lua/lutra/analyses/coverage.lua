-- What a capture did not record, and the notes that tell a reader so.
local lutra = require "lutra"
local recorded = require "lutra.models.common.coverage"

local coverage = { gaps = recorded.gaps, named = recorded.named }

---@param trace lutra.Trace
---@return string? # if it has gaps on some CPU, the start of a sentence, such as "CPU 1 was not recorded for 2.000 ms"
function coverage.summary(trace)
  local gaps = coverage.gaps(trace)
  if #gaps == 0 then
    return nil
  end
  local cpus = gaps:group("cpu", "dur = sum(dur)")
  local text, partly = "%s were not recorded", " at times, which cover "
  if #cpus == 1 then
    text, partly = "%s was not recorded", " for "
  end
  text = text:format(coverage.named(cpus))
  if cpus:value "min(dur)" == trace:between():get "dur" then
    return text
  end
  return text .. partly .. lutra.show(gaps:union():value "sum(dur)", gaps:unit "dur")
end

---@param trace lutra.Trace
---@return string? # how many of its `states` are unknown because some CPU was not recorded
function coverage.note_on_states(trace)
  if #coverage.gaps(trace) > 0 then
    local note =
      "%s. The times leave out the waits, sleeps and runs whose length is unknown: %d of %d."
    local unknown = #trace.states - trace.states:value "count(dur)"
    return note:format(coverage.summary(trace), unknown, #trace.states)
  end
end

---@param trace lutra.Trace
---@return string? # how many of its slices are left out because some CPU was not recorded
function coverage.note_on_slices(trace)
  if not trace:has "switches" or #recorded.inner_gaps(trace) == 0 then
    return nil
  end
  local untimed = trace.marks:value "count(kind == 'untimed')"
  if untimed > 0 then
    local note = "%s. Begins and ends that cannot be paired for sure are left out: %d."
    return note:format(coverage.summary(trace), untimed)
  end
end

---@param trace lutra.Trace
---@return string? # what a reader of its devices' idle time must know
function coverage.note_on_devices(trace)
  if #coverage.gaps(trace, "device") > 0 then
    return "Some of the device's work was not recorded; the table coverage says when. Such time counts as "
      .. "not_traced, and not as idle, unless work is known in it. Shares are computed from the recorded time."
  end
end

return coverage
