-- The device that was idle the most, and the kernel that takes the most time.
local lutra = require "lutra"
local usage = require "lutra.models.devices.usage"
local words = require "lutra.layouts.findings.words"

local SENTENCE = "Device %s%s was idle for %s of the %s from its first work to its last (%s). "
  .. "Its longest gap was %s%s."

local IDLE = {
  "window = max(ts + dur) - min(ts)",
  "idle = window - sum(dur)",
  "gap = max(pause)",
}

return {
  needs = { device_work = { "ts", "dur", "device", "kind", "short_name" } },
  find = function(trace, scope, say)
    local window = trace:window(scope)
    local work = usage.within(trace, trace.device_work, { "device" }, window)
    local busy = work:union("device"):over("device", "pause = next(ts) - ts - dur")
    local devices = busy:group("device", IDLE):sort "-(idle / window)"
    if #devices > 0 and devices:get "gap" then
      say {
        SENTENCE:format(
          lutra.show(devices:get "device"),
          #devices > 1 and (", the idlest of %d,"):format(#devices) or "",
          words.first(devices, "idle"),
          words.first(devices, "window"),
          words.share(devices:get "idle", devices:get "window"),
          words.first(devices, "gap"),
          devices:get "gap" > devices:get "window" // 4 and ", unless the recording paused there"
            or ""
        ),
        command = { "gaps" },
      }
    end
    local computed = trace:narrow(trace.device_work, window):where "kind == 'compute'"
    local kernels = computed:rank("short_name", trace:measure "device_work")
    local has_shaders = trace:has "work" and trace.work:has "shader" -- those say more
    if #kernels > 0 and kernels:get "share" and not has_shaders then
      say {
        ("The compute kernel with the most time is %s: %s in %s, or %s of all computing."):format(
          words.name(kernels:get "short_name"),
          words.first(kernels, "total"),
          words.count(kernels:get "count", "run"),
          words.first(kernels, "share")
        ),
        command = { "top", "--kernels", "--where", 'kind == "compute"' },
      }
    end
  end,
}
