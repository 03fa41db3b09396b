-- One moment as a figure: its address, its timeline, and a few words on where its time went.
local html = require "lutra.layouts.report.markup"
local lanes = require "lutra.layouts.report.lanes"
local needs = require "lutra.layouts.needs"
local resources = require "lutra.layouts.report.resources"
local timeline = require "lutra.layouts.report.timeline"
local words = require "lutra.layouts.findings.words"

local moment = {}

local MARGIN = 10 -- a picture goes on for one part in this many, before and after its moment
local AROUND_INSTANT = 200 -- likewise, of the whole trace
local LEAST_SLEEP = 0.05 -- of a moment; in less, the wakers are not worth following
local ALIKE = 100 -- two moments are one if they differ by less than one part in this many
local LEADERS = 3
local LONGEST_PART = 24 -- of an address, in bytes

---@param shown lutra.Moment
---@return string[] # what tells its lanes from those of any other moment at the same time
local function owner_of(shown)
  local keys, parts = { "rank", "process", "track", "cpu" }, {}
  if shown.device and not shown.process then
    keys = { "rank", "device" }
  elseif shown.tid and not shown.async then
    keys = { "tid" }
  end
  for _, key in ipairs(keys) do
    if shown[key] then
      table.insert(parts, tostring(shown[key]))
    end
  end
  return parts
end

---@param trace lutra.Trace
---@param shown lutra.Moment
---@return lutra.Window # the time to draw
function moment.window(trace, shown)
  local span, dur = trace:span():record(), shown.dur or 0
  local margin = dur // MARGIN
  if dur == 0 then
    margin = (span.last - span.first) // AROUND_INSTANT
  end
  local from = math.max(shown.ts - margin, math.min(span.first, shown.ts))
  local to = math.min(shown.ts + dur + margin, math.max(span.last, shown.ts + dur))
  return { from = from, to = math.max(to, from + 1) }
end

---@param trace lutra.Trace
---@param shown lutra.Moment
---@return string # its fragment, which stays the same when the page is made again
function moment.address(trace, shown)
  local address = ("at-%d-for-%d"):format(shown.ts - trace:span():get "first", shown.dur or 0)
  local parts = owner_of(shown)
  if #parts == 0 then
    return address
  end
  for index, part in ipairs(parts) do
    parts[index] = part:gsub("%W", ""):sub(-LONGEST_PART)
  end
  return address .. "-in-" .. table.concat(parts, "-")
end

---A frame and its slice differ by microseconds, and one picture serves both.
---@param others lutra.Moment[]
---@param shown lutra.Moment
---@return lutra.Moment? # the one of those that is nearly the same
function moment.among(others, shown)
  local dur, owner = shown.dur or 0, table.concat(owner_of(shown), "\n")
  for _, other in ipairs(others) do
    local apart = math.abs(other.ts - shown.ts) + math.abs((other.dur or 0) - dur)
    if table.concat(owner_of(other), "\n") == owner and apart <= dur // ALIKE then
      return other
    end
  end
end

---@param trace lutra.Trace
---@param shown lutra.Moment
---@return string # markup
function moment.caption(trace, shown)
  local title, start = shown.title or "A moment", words.since_start(trace, shown.ts)
  if not shown.dur then
    return html.text(("%s, at %s"):format(title, start))
  end
  local length = html.text(shown.dur, trace:between():unit "dur")
  return ("%s: %s from %s"):format(html.text(title), length, start)
end

---What a figure is made of, as it grows.
---@class lutra.MomentParts
---@field trace lutra.Trace
---@field shown lutra.Moment
---@field thread string # what to call its thread
---@field window lutra.Window # that is drawn
---@field exact lutra.Window # the moment itself
---@field groups lutra.LaneSpans[]
---@field notes string[]

---@param parts lutra.MomentParts
---@param lead string
---@param spans lutra.LaneSpans
local function name_leaders(parts, lead, spans)
  local leaders =
    parts.trace:narrow(spans, parts.exact):where("label and dur > 0"):rank("label", "dur")
  local items = {}
  for row, label, total in leaders:head(LEADERS):rows("label", "total") do
    local time = html.text(total, leaders:unit "total")
    items[row] = ("%s %s"):format(time, words.shortened(label, 90, "…"))
  end
  if #items > 0 then
    table.insert(parts.notes, ("%s: %s."):format(lead, table.concat(items, "; ")))
  end
end

---@param parts lutra.MomentParts
---@param owner lutra.Moment
---@param lead string # for the note on its states
local function add_thread(parts, owner, lead)
  local trace, window = parts.trace, parts.window
  local levels = lanes.of_slices(trace, window, owner)
  if owner.async or not lanes.has_states(trace, owner.tid) then
    return table.insert(parts.groups, levels)
  end
  local states = lanes.of_states(trace, window, owner.tid)
  table.insert(parts.groups, states)
  table.insert(parts.groups, levels:with "title = 'its slices'")
  name_leaders(parts, lead, states)
  local sleeps = trace:narrow(states, parts.exact):where "kind in {'sleeping', 'blocked'}"
  local sleep = sleeps:value "sum(dur) or 0"
  if owner == parts.shown and sleep > LEAST_SLEEP * (owner.dur or 0) and trace:has "wakeups" then
    table.insert(parts.groups, lanes.of_wakers(trace, parts.exact, owner.tid))
  end
end

---@param parts lutra.MomentParts
local function add_owner(parts)
  local trace, shown = parts.trace, parts.shown
  local is_of_device = shown.device and not shown.process
  if is_of_device and not lanes.has_states(trace, shown.tid) then
    local track = lanes.host_track(trace, parts.exact, shown)
    if track then
      add_thread(parts, { ts = shown.ts, track = track, rank = shown.rank }, "The host")
    end
  elseif shown.tid or shown.track or not needs.has_rows(trace, "sched") then
    add_thread(parts, shown, parts.thread)
  end
end

---@param parts lutra.MomentParts
local function add_own_lanes(parts)
  local trace, shown = parts.trace, parts.shown
  if shown.phases then
    table.insert(parts.groups, lanes.of_phases(trace:narrow(shown.phases, parts.window)))
  end
  if shown.process then
    table.insert(parts.groups, lanes.of_frames(trace, parts.window, shown.process))
  end
  add_owner(parts)
  if shown.render_tid and shown.render_tid ~= shown.tid then
    add_thread(parts, { ts = shown.ts, tid = shown.render_tid }, "Its render thread")
  end
end

---@param parts lutra.MomentParts
local function add_resources(parts)
  local trace = parts.trace
  if needs.has_rows(trace, "sched") then
    local spans, note = resources.of_cpus(trace, parts.window, parts.shown)
    table.insert(parts.groups, spans)
    name_leaders(parts, "The most time on these CPUs", spans:where "kind ~= 'not traced'")
    table.insert(parts.notes, note)
  end
  if needs.has_rows(trace, "device_work") then
    local spans, note = resources.of_devices(trace, parts.window, parts.shown)
    table.insert(parts.groups, spans)
    table.insert(parts.notes, note)
  end
end

---@param parts lutra.MomentParts
---@return lutra.Table? # the spans of all groups, as `timeline` takes them
---@return string[] # the title of each lane. Of neighbours with one title, only the first has it
local function stacked(parts)
  local all, titles = nil, {}
  for _, group in ipairs(parts.groups) do
    local lines = group:group("lane", "name = first(title)"):sort "lane"
    local spans = group
      :join(lines:select({ "lane", "y = row() + $above" }, { above = #titles }), "lane")
      :select(
        { "y", "kind", "label", "ts = number(ts - $from)", "dur = number(dur)" },
        parts.window
      )
      :where "dur > 0"
    all = (all or spans:head(0)):concat(spans)
    for _, name in
      lines:over({}, "shown = if name ~= (prev(name) or '') then name end"):rows "shown"
    do
      table.insert(titles, name or "")
    end
  end
  return all, titles
end

---The platform lists a frame even if no slice says which thread drew it.
---@param trace lutra.Trace
---@param shown lutra.Moment
---@return lutra.Moment # on its process's main thread, if it names no other
---@return string # what to call that thread
local function with_thread(trace, shown)
  local main = tonumber(shown.process) --[[@as integer?]]
  if shown.tid or shown.track or not lanes.has_states(trace, main) then
    return shown, "Its thread"
  end
  return setmetatable({ tid = main }, { __index = shown }), "Its main thread"
end

local FIGURE =
  '<figure class="moment" id="%s"><figcaption><a href="#%s">%s</a></figcaption>%s%s%s</figure>'

---@param trace lutra.Trace
---@param shown lutra.Moment
---@param footer? string # markup
---@return string
---@return integer # how many lanes it has
function moment.figure(trace, shown, footer)
  local window, dur = moment.window(trace, shown), shown.dur or 0
  local exact = { from = shown.ts, to = shown.ts + dur }
  if dur == 0 then
    exact = window
  end
  local parts = { trace = trace, window = window, exact = exact, groups = {}, notes = {} }
  parts.shown, parts.thread = with_thread(trace, shown)
  add_own_lanes(parts)
  add_resources(parts)
  local spans, titles = stacked(parts)
  local picture = "<p>The trace has no slices or threads to draw in this time.</p>"
  if spans and #titles > 0 then
    local length, unit = window.to - window.from, trace:between():unit "dur"
    picture = timeline(
      spans,
      titles,
      { length = length, start = shown.ts - window.from, dur = dur, unit = unit }
    )
  end
  local address, caption = moment.address(trace, shown), moment.caption(trace, shown)
  return FIGURE:format(address, address, caption, picture, html.lines(parts.notes), footer or ""),
    #titles
end

return moment
