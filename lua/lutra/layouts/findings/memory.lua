-- The peak of a device's memory.
local memory = require "lutra.analyses.devices.memory"
local words = require "lutra.layouts.findings.words"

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
    local moment =
      { title = "The peak of memory", ts = peak.ts, device = peak.device, rank = peak.rank }
    say { text .. ".", command = { "device-memory" }, moment = moment }
  end,
}
