-- Where the kernel dropped records, or took fewer samples than it was asked to.
local fields = require "lutra.formats.perf.fields"
local file_of = require "lutra.formats.perf.file"
local lutra = require "lutra"
local records = require "lutra.formats.perf.records"

local TYPES = records.TYPES

local LOSS = lutra.record {
  { "kind", "u32", at = 0 },
  by = "kind",
  cases = {
    [TYPES.lost] = { { "count", "u48", at = 16 } },
    [TYPES.lost_samples] = { { "count", "u48", at = 8 } },
  },
}
local BY_FILTER = 1 << 15 -- in `misc`: the user's own filter dropped the samples

---The kernel writes a loss just before the CPU's next sample, but may give it a later time than that has.
---@param trace lutra.Trace
---@param losses lutra.Table
---@return lutra.Table # cpu, count, ts
local function placed(trace, losses)
  local samples =
    fields.samples(trace):select("cpu", "resumed = time", "ts = -position(raw)"):drop "raw"
  local later = losses:select("cpu", "ts = -position(raw)"):asof(samples, "cpu"):select "resumed"
  return losses
    :beside(later)
    :select("cpu", "count", "ts = if ts > instant(0) then min(ts, resumed or ts) end")
end

---cpu, count, ts
---@type lutra.TableOf
return lutra.cached(function(trace)
  trace:report {
    kind = "throttled",
    message = "times that the kernel throttled the sampling, so that samples are missing (use a lower frequency)",
    count = #records.of_type(file_of(trace).others, "throttle"),
  }
  local all = fields
    .others(trace, "lost", "lost_samples")
    :match("raw", LOSS)
    :where("count > 0 and misc & $by_filter == 0", { by_filter = BY_FILTER })
  if #all == 0 then
    return all:select("cpu", "count", "ts")
  end
  -- Both types may tell of one loss.
  trace:report {
    kind = "lost_events",
    message = "records that the kernel lost (use a larger buffer, with -m)",
    count = all:group("type", "lost = sum(count)"):value "max(lost)",
  }
  local timed = records.of_type(all, "lost")
  if #timed == 0 then
    return placed(trace, all)
  end
  return placed(trace, timed)
end)
