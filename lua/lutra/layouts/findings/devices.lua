-- The device that was idle the most, communication that compute does not hide, and the costliest kernel.
local by_rank = require "lutra.analyses.devices.by_rank"
local gaps = require "lutra.analyses.gaps"
local lutra = require "lutra"
local usage = require "lutra.analyses.devices.usage"
local words = require "lutra.layouts.findings.words"

---@param device lutra.Table # its first row is the device's, from `usage.by`
---@param window lutra.Window
---@return string # the time of which its idle time is a share
local function measured_time(device, window)
  if device:get "not_traced" > 0 then
    return "the time in which it was recorded"
  elseif window.from or window.to then
    return ("the %s in the window"):format(words.first(device, "window"))
  end
  return ("the %s from its first work to its last"):format(words.first(device, "window"))
end

---@param trace lutra.Trace
---@param devices lutra.Table # from `usage.by`
---@param window lutra.Window
---@return lutra.Finding?
local function idlest(trace, devices, window)
  local rows = devices:where("idle > 0 and busy_share"):sort "busy_share"
  if #rows == 0 then
    return nil
  end
  local device = rows:record()
  local own = gaps
    .between(trace, { "device" })
    :where("tostring(device) == $name", { name = tostring(device.device) })
  if device.rank then
    own = own:where("rank == $rank", device)
  end
  own = trace:overlapping(own, window)
  local longest = own:where("dur == $most", { most = own:value "max(dur)" or 0 })
  local name = words.device(device)
  local known = devices:value "count(idle)"
  if known > 1 and known < #devices then
    name = ("%s, the idlest of the %d whose idle time is known,"):format(name, known)
  elseif known > 1 then
    name = ("%s, the idlest of %d,"):format(name, known)
  end
  local text = ("Device %s was idle for %s of %s (%s)."):format(
    name,
    words.first(rows, "idle"),
    measured_time(rows, window),
    lutra.show(100 - device.busy_share, "percent")
  )
  if #longest == 0 then
    return { text, command = { "gaps" } }
  end
  local moment = longest
    :head(1)
    :ensure("rank", "launch_track", "launch_tid")
    :select("ts", "dur", "device", "rank", "track = launch_track", "tid = launch_tid")
    :record()
  moment.title = "The longest gap of device " .. words.device(device)
  text = ("%s Its longest gap was %s."):format(text, words.first(longest, "dur"))
  return { text, command = { "gaps" }, moment = moment }
end

-- Less of the window than this is not worth a finding.
local NOTABLE = { share = 0.1 }

---@param devices lutra.Table
---@return lutra.Finding?
local function exposed_communication(devices)
  local rows = devices
    :with("exposed = communication - overlap")
    :where("not_traced == 0 and exposed > $share * window", NOTABLE)
    :sort "-exposed"
  if #rows > 0 then
    local text = "On device %s, communication that no compute hides takes %s, or %s of the time."
    return {
      text:format(
        words.device(rows:record()),
        words.first(rows, "exposed"),
        words.share(rows:get "exposed", rows:get "window")
      ),
      command = { "devices" },
    }
  end
end

---@param trace lutra.Trace
---@param window lutra.Window
---@return lutra.Finding?
local function costliest_kernel(trace, window)
  if trace:has "work" and trace.work:has "shader" then
    return nil -- the finding on shaders says more
  end
  local computed = trace:narrow(trace.device_work, window):where "kind == 'compute'"
  local kernels = computed:rank("short_name", trace:measure "device_work")
  if #kernels > 0 and kernels:get "share" then
    return {
      ("The compute kernel with the most time is %s: %s in %s, or %s of all computing."):format(
        words.name(kernels:get "short_name"),
        words.first(kernels, "total"),
        words.count(kernels:get "count", "run"),
        words.first(kernels, "share")
      ),
      command = { "top", "--kernels", "--where", 'kind == "compute"' },
    }
  end
end

---@type lutra.Finder
return {
  needs = { device_work = { "ts", "dur", "device", "kind", "short_name" } },
  find = function(trace, scope, say)
    if #trace.device_work == 0 then
      return
    end
    local function say_any(finding)
      if finding then
        say(finding)
      end
    end
    local window = trace:window(scope)
    local devices = by_rank(trace, function(rank)
      return usage.by(rank, { "device" }, window)
    end)
    say_any(exposed_communication(devices))
    say_any(idlest(trace, devices, window))
    say_any(costliest_kernel(trace, window))
  end,
}
