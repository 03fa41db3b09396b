-- The moments that the findings name, each with a timeline and with its window as a file for Perfetto's viewer.
local export = require "lutra.analyses.export"
local html = require "lutra.layouts.report.markup"
local lutra = require "lutra"
local moment = require "lutra.layouts.report.moment"
local perfetto = require "lutra.layouts.perfetto"
local slices = require "lutra.analyses.slices"
local threads = require "lutra.models.kernel.threads"
local words = require "lutra.layouts.findings.words"

local moments = {}

---@param found lutra.Finding[] # of which those with nearly the same moment get the very same
---@return lutra.Moment[] # each once
function moments.of(found)
  local named = {}
  for _, finding in ipairs(found) do
    if finding.moment then
      local same = moment.among(named, finding.moment)
      if same then
        finding.moment = same
      else
        table.insert(named, finding.moment)
      end
    end
  end
  return named
end

local TOO_LARGE = '<p class="file" id="file-%d">This window is too large for the page. '
  .. "To get it as a file for Perfetto's viewer, run: <code>%s</code></p>"

---@param trace lutra.Trace
---@param named lutra.Moment[]
---@param add lutra.AddSection
function moments.draw(trace, named, add)
  local figures = {}
  for index, shown in ipairs(named) do
    local window = moment.window(trace, shown)
    local from, to = words.typed_time(trace, window.from), words.typed_time(trace, window.to)
    local line = trace:command_line("export", "--from", from, "--to", to, "-o", "moment.pftrace")
    figures[index] = moment.figure(trace, shown, TOO_LARGE:format(index, html.command(line)))
  end
  if #figures == 0 then
    return
  end
  local body, note = table.concat(figures), "The times that the findings name."
  if slices.have_states(trace) then
    note = note .. " A lane marked ↳ is a thread that was waited for."
    body = body .. html.notes { threads.caveat(trace) }
  end
  add(
    "Moments",
    note .. " A low bar stands for short spans that fill about that share of the time.",
    body
  )
end

local FILE = '<p class="file"><a download="%s.pftrace.gz" href="data:application/gzip;base64,%s">'
  .. "Download this window</a> (%s), and open it in Perfetto's viewer.</p>"

-- About the fewest bytes that a row of each table takes in the page. Most windows that cannot fit are never exported.
local ROW_BYTES = { slices = 16, sched = 5, states = 5 }

---@param trace lutra.Trace
---@param window lutra.Window
---@return integer
local function least_size(trace, window)
  local size = 0
  for name, bytes in pairs(ROW_BYTES) do
    size = size + bytes * #trace:overlapping(trace:optional(name, "ts", "dur"), window)
  end
  return size
end

---The smallest windows come first, so that as many as possible are in the page.
---@param trace lutra.Trace
---@param named lutra.Moment[]
---@param body string # of their section
---@param room integer # the bytes that the page has left
---@return string # in which a window that fits is a link to its file, in the place of the command
function moments.with_files(trace, named, body, room)
  local sizes, files = lutra.builder { "index:int", "size:int" }, {}
  for index, shown in ipairs(named) do
    sizes:add(index, least_size(trace, moment.window(trace, shown)))
  end
  for _, index, size in sizes:finish():sort("size"):rows("index", "size") do
    if size > room then
      break
    end
    local window = export.window(trace, moment.window(trace, named[index]))
    local bytes = lutra.gzip(perfetto.render(window))
    local address = moment.address(trace, named[index])
    local link = FILE:format(address, lutra.filter(bytes, "base64"), html.text(#bytes, "bytes"))
    if #link > room then
      break
    end
    files[tostring(index)], room = link, room - #link
  end
  return (body:gsub('<p class="file" id="file%-(%d+)">.-</p>', files))
end

return moments
