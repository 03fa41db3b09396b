-- The rank of a job that the others wait for, and what it does meanwhile. `bound` says these.
local path = require "lutra.layouts.findings.path"
local ranks = require "lutra.analyses.devices.ranks"
local words = require "lutra.layouts.findings.words"

local DOING = { host = "waiting for its host", compute = "computing", copy = "copying" }

---@param own lutra.Table # with `total`
---@param other lutra.Table
---@param key string # an expression
---@return lutra.Table # the rows of the first, with the `excess` of their total; the greatest first
local function excesses(own, other, key)
  local others = other:group("key = " .. key, "others = sum(total)")
  return own
    :with("key = " .. key)
    :join(others, "key")
    :with("excess = total - (others or zero(total))")
    :where("excess > 0")
    :sort "-excess"
end

-- Python's names hold addresses, which differ between ranks.
local CODE = "part .. ' ' .. (stem(name) or '') .. ' ' .. (within or '')"

---The path starts with the first work, but the host may have held up the first step before that.
---@param trace lutra.Trace # of one rank
---@param window lutra.Window
---@return lutra.Table # a span like those of `path.of`, from the start of the first step to its first launch
local function lead_in(trace, window)
  local first =
    trace.device_work:with("row = row()"):where("step and origin_ts"):sort("origin_ts"):head(1)
  local starts = trace.device_steps:group("step", "start = min(ts)")
  local span = first:join(starts, "step"):where("origin_ts > start"):drop("raw")
  return trace:narrow(
    span:select(
      "ts = start",
      "dur = origin_ts - start",
      "device",
      "rank",
      "row",
      "part = 'host'",
      "cause = 'host'"
    ),
    window
  )
end

-- Where to look for the cause, in this order.
local PLACES = {
  { "On its critical path", spans_of = path.of },
  { "Before its first launch", spans_of = lead_in },
}

---@param straggler lutra.Trace
---@param typical lutra.Trace # another rank
---@param window lutra.Window
---@param least integer # a smaller difference does not explain the waits
---@return lutra.Finding # on what it does more of
local function cause_of(straggler, typical, window, least)
  local rank, command = straggler.device_work:get "rank", path.command(straggler, true)
  for _, place in ipairs(PLACES) do
    local own, other = place.spans_of(straggler, window), place.spans_of(typical, window)
    local causes = excesses(own:rank("cause", "dur"), other:rank("cause", "dur"), "cause")
    local cause = causes:records()[1]
    if cause and DOING[cause.cause] and cause.excess >= least then
      local code = excesses(
        path.code_in(straggler, own, cause.cause),
        path.code_in(typical, other, cause.cause),
        CODE
      )
      local text =
        "%s, rank %d spends %s more than rank %d %s. The largest difference is in %s, with %s."
      if place.spans_of == lead_in then
        command = { "top", "--where", "rank == " .. rank, "--sort", "self" }
      end
      return {
        text:format(
          place[1],
          rank,
          words.first(causes, "excess"),
          typical.device_work:get "rank",
          DOING[cause.cause],
          path.named(code),
          words.first(code, "excess")
        ),
        command = command,
        is_bad = true,
      }
    end
  end
  return {
    ("The critical path of rank %d does not show why it is late."):format(rank),
    command = command,
  }
end

---@param traces lutra.Trace[] # of the ranks
---@param window lutra.Window
---@return lutra.Finding[] # none, unless there is a straggler
---@return string? # why there can be none, if ranks are missing
return function(traces, window)
  local all = {}
  for number, rank in ipairs(traces) do
    all[number] = ranks.of(rank, window)
  end
  local waits, note = ranks.compared(all, ranks.matched(all))
  local straggler = waits:value "first(if straggler then number end)"
  if not straggler then
    return {}, ranks.incomplete(all) and note
  end
  local totals = waits:rank("number", "wait")
  local others = totals:where("number ~= $number", { number = straggler })
  local lead = others:value "min(total)" - totals:value "min(total)"
  local typical = traces[others:get("number", (#others + 1) // 2)]
  return {
    { note, command = { "collectives", "--by", "rank" }, is_bad = true },
    cause_of(traces[straggler], typical, window, lead // 2),
  }
end
