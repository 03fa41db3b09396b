-- How findings speak of a critical path.
local critical_path = require "lutra.analyses.critical_path"
local words = require "lutra.layouts.findings.words"

local path = {}

-- A launch, and the return from a wait for the device, are the host's time too.
local CAUSES = { launch = "host", sync = "host" }

---@param trace lutra.Trace # of one rank
---@param window lutra.Window
---@return lutra.Table # the spans of its critical path, each with its `cause`
function path.of(trace, window)
  return critical_path
    .spans(trace, window)
    :with({ "cause = $causes[part] or part" }, { causes = CAUSES })
end

-- What stands for the host's time that has no name.
local NAMELESS = {
  host = "code for which the trace has no slice",
  launch = "the time from launches to the start of their work",
  sync = "the time from the end of work until the waiting host goes on",
}

---Compute is named by its operator, since one operator runs many kernels.
---@param trace lutra.Trace
---@param spans lutra.Table # from `path.of`
---@param cause string
---@return lutra.Table # part, name, within, total: the code that takes that time, the most first
function path.code_in(trace, spans, cause)
  local rows = critical_path.named(trace, spans:where("cause == $cause", { cause = cause }))
  if cause == "compute" then
    rows = rows:with "name = within or name"
  end
  return rows
    :with("within = if part == 'host' and name then within end")
    :group({ "part", "name", "within" }, "total = sum(dur)")
    :sort "-total"
end

---@param code lutra.Table # from `path.code_in`
---@return string # its first row, such as "sleep" within "load_batch"
function path.named(code)
  local row = code:record()
  if not row.name then
    return NAMELESS[row.part] or "work with no name"
  elseif row.within then
    return ("%s within %s"):format(words.name(row.name), words.name(row.within))
  end
  return words.name(row.name)
end

---@param trace lutra.Trace # of one rank
---@param is_of_job boolean
---@return any[] # the command that shows its path by kernel and slice
function path.command(trace, is_of_job)
  local command = { "critical-path", "--by", "name" }
  if is_of_job then
    words.add_option(command, "where", "rank == " .. trace.device_work:get "rank")
  end
  return command
end

return path
