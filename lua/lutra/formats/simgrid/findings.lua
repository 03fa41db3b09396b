-- Findings: what is wrong with a trace, as rows of kind, severity, file, line and message.
local lutra = require "lutra"

local findings = {}

---@param rows lutra.Table # with `raw`
---@param kind string
---@param severity string
---@param message string
---@return lutra.Table # a finding at the line of each row
function findings.at(rows, kind, severity, message)
  local values = { kind = kind, severity = severity, message = message }
  return rows:select({
    "kind = $kind",
    "severity = $severity",
    "file = file(raw)",
    "line = line(raw)",
    "message = $message",
  }, values)
end

---@param path string
---@param kind string
---@param message string
---@return lutra.Table # a warning about a whole file
function findings.of_file(path, kind, message)
  local rows =
    lutra.builder { "kind:text", "severity:text", "file:text", "line:int", "message:text" }
  rows:add(kind, "warning", path, 1, message)
  return rows:finish()
end

-- The findings whose lines are left out.
local REJECTING = { not_an_action = true, other_rank = true }

---Makes a warning of each kind of finding.
---@param trace lutra.Trace
---@param rows lutra.Table # findings
---@param prefix? string # of the message
function findings.report(trace, rows, prefix)
  local columns = {
    "count = count()",
    "file = first(file)",
    "line = first(line)",
    "message = $prefix .. first(message)",
  }
  for _, found in ipairs(rows:group("kind", columns, { prefix = prefix or "" }):records()) do
    if REJECTING[found.kind] then
      trace:reject(rows:where("kind == $kind", found), found)
    else
      trace:report(found)
    end
  end
end

return findings
