-- Times that babeltrace has printed as the time of day, with or without the date.

---@param date string # YYYY-MM-DD
---@return integer # days since 1970
local function day_number(date)
  local yyyy, mm, dd = date:match "^(%d+)%-(%d+)%-(%d+)$"
  local year = tonumber(yyyy or "1970", 10) % 10000
  local month = tonumber(mm or "1", 10) % 100
  local day = tonumber(dd or "1", 10) % 100
  -- A year that starts in March has its leap day last.
  local march_year = month <= 2 and year - 1 or year
  local leap_days = march_year // 4 - march_year // 100 + march_year // 400
  local days_since_march = (153 * ((month + 9) % 12) + 2) // 5 + day
  return march_year * 365 + leap_days + days_since_march - 719469
end

-- The step from the line before. Time zones differ by quarters of an hour, so where the step that is
-- shown differs from the delta by such a multiple, the delta is right. It is not if lines were filtered
-- out, and may be absent: then a step far back is midnight, or else the end of summer time.
local STEP = {
  "shown_step = shown - prev(shown)",
  "trusted_delta = (shown_step - delta) % 900s == 0 and number(delta)",
  "passes_midnight = shown_step < -7200s",
  "ends_summer = not trusted_delta and not passes_midnight and shown_step < -900s",
  "midnight = passes_midnight and 86400s or 0",
  "summer = ends_summer and 3600s or 0",
  "step = trusted_delta or shown_step + midnight + summer",
  "ts = first(shown) + (sum(step) or 0)",
}

---@param trace lutra.Trace
---@param events lutra.Table # hour, minute, second, delta, and perhaps day
---@return lutra.Table # with `ts`, which runs evenly
return function(trace, events)
  events = events:has "day" and events:map("day", "day:int", day_number) or events:with "day = 0"
  local rows =
    events:with("shown = second + ((day * 24 + hour) * 60 + minute) * 60s"):over({}, STEP)
  trace:report {
    kind = "clock_change",
    message = "steps back in local time, taken for the end of summer time; print with --clock-seconds",
    rows = rows:where "ends_summer",
  }
  return rows
end
