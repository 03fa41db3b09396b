-- Times that babeltrace has printed as the time of day, with or without the date.

---@param date string # YYYY-MM-DD
---@return integer # days since 1970
local function day_number(date)
  local yyyy, mm, dd = date:match "^(%d+)%-(%d+)%-(%d+)$"
  local year = tonumber(yyyy or "1970", 10) % 10000
  local month = tonumber(mm or "1", 10) % 100
  local day = tonumber(dd or "1", 10) % 100
  -- A year that starts in March has its leap day last.
  local march_year = year
  if month <= 2 then
    march_year = year - 1
  end
  local leap_days = march_year // 4 - march_year // 100 + march_year // 400
  local days_since_march = (153 * ((month + 9) % 12) + 2) // 5 + day
  return march_year * 365 + leap_days + days_since_march - 719469
end

-- The step from the line before. Time zones differ by quarters of an hour, so if the shown step differs from the delta
-- by a multiple of that, the clock was changed and the delta is right. Otherwise lines were filtered out, or there is
-- no delta. Then a step back of hours is midnight, and a shorter one is the end of summer time.
local STEP = {
  "shown_step = shown - prev(shown)",
  "trusted_delta = if (shown_step - delta) % 900s == 0 then number(delta) end",
  "passes_midnight = shown_step < -7200s",
  "ends_summer = not trusted_delta and not passes_midnight and shown_step < -900s",
  "correction = if passes_midnight then 86400s elseif ends_summer then 3600s else 0s end",
  "step = trusted_delta or shown_step + correction",
  "ts = first(shown) + (sum(step) or 0)",
}

---@param trace lutra.Trace
---@param events lutra.Table # hour, minute, second, delta, and perhaps day
---@return lutra.Table # with `ts`, which runs evenly
return function(trace, events)
  if events:has "day" then
    events = events:map("day", "day:int", day_number)
  else
    events = events:with "day = 0"
  end
  local rows =
    events:with("shown = second + ((day * 24 + hour) * 60 + minute) * 60s"):over({}, STEP)
  trace:report {
    kind = "clock_change",
    message = "steps back in local time, taken for the end of summer time; print with --clock-seconds",
    rows = rows:where "ends_summer",
  }
  return rows
end
