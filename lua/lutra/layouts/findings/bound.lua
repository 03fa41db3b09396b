-- What bounds a device's steps: a straggler, the host, communication, compute or copies.
local job = require "lutra.analyses.devices.job"
local lutra = require "lutra"
local path = require "lutra.layouts.findings.path"
local straggler_among = require "lutra.layouts.findings.straggler"
local words = require "lutra.layouts.findings.words"

local SUBJECTS = {
  host = "waiting for the host",
  communication = "communication",
  compute = "compute",
  copy = "copying",
  queue = "the time between kernels",
  other = "work of an unknown kind",
  not_traced = "time that was not recorded",
}

local NOUNS = {
  host = "the host's time on the path",
  communication = "the communication on the path",
  compute = "the compute on the path",
  copy = "the copying on the path",
  other = "that work",
}

-- A cause bounds the steps if it has this share of the path. A path with more unknown time than this gives no verdict.
local MOST, MOST_UNKNOWN = 50, 10 -- percent

-- The host is not blamed for a device that is idle for less of the path than this.
local LEAST_IDLE = 10 -- percent

---The others' communication includes their waits for the rank that has the least of it, so that rank speaks for all.
---@param ranks lutra.Trace[]
---@return lutra.Trace
local function least_waiting(ranks)
  local best, least = ranks[1], math.maxinteger
  for _, rank in ipairs(ranks) do
    local time = rank.device_work:value "sum(if kind == 'communication' then dur end)" or 0
    if time < least then
      best, least = rank, time
    end
  end
  return best
end

---@param spans lutra.Table
---@return lutra.Table # those of the device with the most compute on its path
local function of_one_device(spans)
  local devices = spans:group("device", "compute = sum(if part == 'compute' then dur end)")
  if #devices == 1 then
    return spans
  end
  return spans:semi_join(devices:sort("-compute"):head(1), "device")
end

---@param causes lutra.Table # cause, share; the largest first
---@param what string # whose path it is
---@return string
local function sentence_on(causes, what)
  local first, share = SUBJECTS[causes:get "cause"], words.first(causes, "share")
  if causes:get "share" >= MOST then
    return ("What bounds %s is %s, with %s of the critical path."):format(what, first, share)
  end
  local second = causes:head(2):tail(1)
  local text = "No one cause bounds %s: %s is %s of the critical path, and %s is %s."
  return text:format(what, first, share, SUBJECTS[second:get "cause"], words.first(second, "share"))
end

---@param rank lutra.Trace
---@param spans lutra.Table
---@param causes lutra.Table
---@return string # a sentence on the code that takes the most of the first cause, or nothing
local function blame_for(rank, spans, causes)
  local cause = causes:get "cause"
  local code = NOUNS[cause] and path.code_in(rank, spans, cause)
  if not code or #code == 0 then
    return ""
  elseif code:get "total" == causes:get "total" then
    return (" All %s of %s is %s."):format(
      words.first(code, "total"),
      NOUNS[cause],
      path.named(code)
    )
  end
  return (" The largest part of %s is %s, with %s of %s."):format(
    NOUNS[cause],
    path.named(code),
    words.first(code, "total"),
    words.first(causes, "total")
  )
end

---A launch that blocks on a full queue is on the path as the host's time, so the path alone does not blame the host.
---@param rank lutra.Trace
---@param spans lutra.Table
---@return number # the percentage of the path in which the device has no work
local function idle_share(rank, spans)
  local waits = spans:where("cause ~= 'compute'"):select("ts", "dur", "device"):union "device"
  local idle = waits:subtract(rank.device_work:select("ts", "dur", "device"), "device")
  return 100 * ((idle:value "sum(dur)" or 0) / spans:value "sum(dur)")
end

---@param rank lutra.Trace
---@param spans lutra.Table # of one device
---@param what string # whose path it is
---@return string?
local function verdict_on(rank, spans, what)
  local causes = spans:rank("cause", "dur")
  if #causes:where("cause == 'not_traced' and share > $most", { most = MOST_UNKNOWN }) > 0 then
    return nil
  end
  local cause, text =
    causes:get "cause", sentence_on(causes, what) .. blame_for(rank, spans, causes)
  if cause == "communication" then
    return text .. " That includes any wait for other ranks."
  elseif cause ~= "host" then
    return text
  end
  local idle = idle_share(rank, spans)
  if idle >= causes:get "share" - LEAST_IDLE and idle >= LEAST_IDLE then
    return text
  elseif idle >= LEAST_IDLE then
    local limit = " Other work runs meanwhile, so the device is idle for only %s of the path."
    return text .. limit:format(lutra.show(idle, "percent"))
  end
  local doubt = "The host is %s of the critical path of %s, but the device is idle for only %s of it. "
    .. "So a faster host would gain little, and its launches may be waiting for room in the device's queue."
  return doubt:format(words.first(causes, "share"), what, lutra.show(idle, "percent"))
end

---@param rank lutra.Trace
---@param is_of_job boolean
---@param window lutra.Window
---@return lutra.Finding?
local function bound_of(rank, is_of_job, window)
  -- Without launches, a wait for the host cannot be told from any other gap.
  if 2 * rank.device_work:value "count(origin_ts)" <= #rank.device_work then
    return nil
  end
  local spans = of_one_device(path.of(rank, window))
  if #spans == 0 then
    return nil
  end
  local device = { device = spans:get "device" }
  if is_of_job then
    device.rank = spans:get "rank"
  end
  local what = "device " .. words.device(device)
  if spans:get "step" then
    what = "the steps of " .. what
  end
  local text = verdict_on(rank, spans, what)
  if text then
    return { text, command = path.command(rank, is_of_job) }
  end
end

---@type lutra.Finder
return {
  needs = { device_work = { "origin_ts" } },
  find = function(trace, scope, say)
    local ranks, lack = job.working_ranks(trace)
    local window, found, doubt = trace:window(scope), {}, nil
    if #ranks > 1 and not lack then
      found, doubt = straggler_among(ranks, window)
    end
    if #found == 0 then
      found = { bound_of(least_waiting(ranks) or trace, #ranks > 0, window) }
    end
    if doubt then
      table.insert(found, { doubt, command = { "collectives", "--by", "rank" } })
    end
    for _, finding in ipairs(found) do
      say(finding)
    end
  end,
}
