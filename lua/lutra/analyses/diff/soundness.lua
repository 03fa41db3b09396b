-- Whether a run can be compared: a trace that lacks some of its events looks faster than it was.
local coverage = require "lutra.analyses.coverage"
local lfs = require "lfs"

local soundness = {}

-- The kinds of problem that mean that events are missing. Others, such as an unknown state, leave the totals whole.
local LOSSES = {
  "^cut_",
  "^damaged_",
  "^lost_",
  "^missing_buffer$",
  "^missing_cpus$",
  "^missing_metadata$",
  "^missing_slices$",
  "^missing_streams$",
  "^after_stream$",
  "^broken_json$",
  "^late_cpu$",
  "^missing_switches$",
  "^overlapping_data$",
  "^parse_errors$",
  "^unparsed_pages$",
  "^overwritten$",
  "^partial_page$",
  "^recorder_lost$",
  "^skipped_bytes$",
  "^unfinished_capture$",
  "^unread_traces$",
  "^unreadable$",
  "^unreadable_folders$",
  "^unterminated$",
}

---@param kind string
---@return boolean
local function is_loss(kind)
  for _, pattern in ipairs(LOSSES) do
    if kind:find(pattern) then
      return true
    end
  end
  return false
end

---What is kept of a run's problems.
---@class lutra.RunHealth
---@field name string
---@field loss? string # the message of its first
---@field is_open boolean # its JSON array is not closed

-- Recorders start their CPUs one after another, so a capture often lacks this share of its time on some CPU.
local USUAL_GAPS = 0.02

---@param trace lutra.Trace
---@param window lutra.Window
---@return boolean
local function has_large_gaps(trace, window)
  if not trace:has "switches" then
    return false
  end
  local whole = trace:narrow(trace:between(), window)
  local lacking = trace:narrow(coverage.gaps(trace), window):union():value "sum(dur)" or 0
  return lacking > USUAL_GAPS * (whole:value "sum(dur)" or 0)
end

---@param trace lutra.Trace
---@param options lutra.Selection
---@return lutra.RunHealth
function soundness.of(trace, options)
  local has_gaps = has_large_gaps(trace, trace:window(options))
  local losses = trace.problems:where("severity == 'warning'"):map("kind", "is_loss:bool", is_loss)
  local loss = losses:value "first(if is_loss then message end)"
  if not loss and has_gaps then
    loss = coverage.summary(trace)
  end
  return { name = trace.name, loss = loss, is_open = trace:has_problem "open_array" }
end

---A program that never closes its array leaves it open in every run.
---@param runs lutra.RunHealth[]
---@return string? # why they cannot be compared
function soundness.verdict(runs)
  local closed
  for _, run in ipairs(runs) do
    if not run.is_open then
      closed = run
      break
    end
  end
  for _, run in ipairs(runs) do
    if run.loss then
      return ("%s is incomplete or damaged (%s), which could hide a slowdown; record it again"):format(
        run.name,
        run.loss
      )
    elseif run.is_open and closed then
      return ("%s is cut short: its JSON array is not closed, unlike the one in %s; record it again"):format(
        run.name,
        closed.name
      )
    end
  end
end

---@param runs lutra.TraceOrPath[]
---@return string? # the first file that is among them twice, under any name
function soundness.given_twice(runs)
  local is_seen = {}
  for _, run in ipairs(runs) do
    local path = run
    if type(run) ~= "string" then
      path = run.path
    end
    local status = path ~= "-" and lfs.attributes(path)
    if status then
      local inode = status.dev .. ":" .. status.ino
      if is_seen[inode] then
        return path --[[@as string]]
      end
      is_seen[inode] = true
    end
  end
end

return soundness
