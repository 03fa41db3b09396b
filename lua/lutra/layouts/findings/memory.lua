-- The peak of a device's memory.
local memory = require "lutra.analyses.devices.memory"
local words = require "lutra.layouts.findings.words"

---@param trace lutra.Trace
---@param peak { ts: integer, device: string|integer, rank?: integer, operator?: string }
---@return lutra.Moment # the slice of its operator, or else its instant
local function moment_of(trace, peak)
  if peak.operator then
    local around = trace.slices
      :ensure("rank")
      :where("tostring(name) == $operator and ts <= $ts and ts + dur >= $ts", peak)
      :where("rank == $rank or $rank < 0", { rank = peak.rank or -1 })
    if #around > 0 then
      local slice = around:sort("dur"):record()
      slice.title = ("The peak of memory, in %s"):format(words.name(peak.operator))
      return slice
    end
  end
  return { title = "The peak of memory", ts = peak.ts, device = peak.device, rank = peak.rank }
end

---@type lutra.Finder
return {
  needs = { device_memory = { "allocated" } },
  find = function(trace, scope, say)
    if #trace.device_memory == 0 then
      return
    end
    local peaks = memory.peaks(trace, trace:window(scope)):where("allocated"):sort "-allocated"
    if #peaks == 0 then
      return
    end
    local peak = peaks:record()
    local text = ("The memory allocated on device %s peaks at %s, at %s"):format(
      words.device(peak),
      words.first(peaks, "allocated"),
      words.since_start(trace, peak.ts)
    )
    if peak.operator then
      text = ("%s, in %s"):format(text, words.name(peak.operator))
    end
    say { text .. ".", command = { "device-memory" }, moment = moment_of(trace, peak) }
  end,
}
