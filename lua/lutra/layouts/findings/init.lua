-- Findings: the sentences that head `summary` and the report. `list.lua` names the files that make them.
local lutra = require "lutra"
local needs = require "lutra.layouts.needs"
local words = require "lutra.layouts.findings.words"

local findings = {}

---One sentence or two, with only what was measured.
---@class lutra.Finding
---@field [1] string
---@field command? any[] # that shows more: its name, and what follows the trace
---@field line? string # that command as it is typed; made from `command` unless given
---@field is_bad? boolean
---@field comes_last? boolean # after the findings of all files
---@field is_of_whole? boolean # so that its command gets no window
---@field moment? lutra.Moment # the time that it names, which the report draws

---A span of time, and whose it is. The record of a slice or of a state will do.
---@class lutra.Moment
---@field ts integer
---@field dur? integer # none for an instant
---@field title? string
---@field tid? integer
---@field render_tid? integer # of a frame
---@field async? boolean
---@field process? string|integer
---@field track? string|integer
---@field depth? integer # of the first slices to draw
---@field cpu? integer
---@field device? string|integer
---@field rank? integer
---@field phases? lutra.Table # ts, dur, phase

---What the findings are about.
---@class lutra.FindingScope: lutra.Options
---@field per? "frame"|"step"|"second"
---@field changes? lutra.ReportComparison[] # in a comparison; the most exact first
---@field others? lutra.Trace[] # all the runs of a comparison

---What a file of findings returns.
---@class lutra.Finder
---@field needs lutra.TableNeeds
---@field find fun(trace: lutra.Trace, scope: lutra.FindingScope, say: fun(finding: lutra.Finding))

local NAMES = lutra.editable("layouts/findings/list", { list = "string" })

---@type lutra.Shape
local FINDER =
  { required = { "needs", "find" }, fields = { needs = needs.SHAPE, find = "function" } }

---@param trace lutra.Trace
---@param scope lutra.FindingScope
---@param finding lutra.Finding
---@return string
local function line_of(trace, scope, finding)
  local command = { table.unpack(finding.command) }
  if not finding.is_of_whole then
    words.add_option(command, "from", scope.from)
    words.add_option(command, "to", scope.to)
  end
  return trace:command_line(table.unpack(command))
end

---@param trace lutra.Trace
---@param scope? lutra.FindingScope
---@return lutra.Finding[]
function findings.of(trace, scope)
  scope = scope or {}
  local found, last = {}, {}
  local function say(finding)
    if type(finding) ~= "table" or type(finding[1]) ~= "string" then
      error('a finding is written as say { "A sentence.", command = { "top" } }', 2)
    end
    if finding.moment and (type(finding.moment) ~= "table" or not math.type(finding.moment.ts)) then
      error("a finding's moment is written as { ts = start, dur = length }", 2)
    end
    if finding.command and not finding.line then
      finding.line = line_of(trace, scope, finding)
    end
    if finding.comes_last then
      table.insert(last, finding)
    else
      table.insert(found, finding)
    end
  end
  for _, name in ipairs(NAMES) do
    local finder = lutra.editable("layouts/findings/" .. name, FINDER) ---@type lutra.Finder
    if needs.are_met(trace, finder.needs) then
      finder.find(trace, scope, say)
    end
  end
  return table.move(last, 1, #last, #found + 1, found)
end

---@param file file*
---@param found lutra.Finding[]
function findings.write(file, found)
  for _, finding in ipairs(found) do
    file:write("* ", lutra.show(finding[1]), "\n")
    if finding.line then
      file:write("    ", lutra.show(finding.line), "\n")
    end
  end
  if #found > 0 then
    file:write "\n"
  end
end

return findings
