-- Hands an export to Perfetto's viewer, which fetches it from this machine and keeps it in the browser.
local lutra = require "lutra"
local perfetto = require "lutra.layouts.perfetto"

---@class lutra.ViewerOptions
---@field viewer string # its address
---@field port integer
---@field timeout integer
---@field limit integer # bytes
---@field browser? string
---@field no_browser? boolean

local viewer = {}

local LEAST_BYTES = 16 -- that a row takes in an export
local USUAL_PORTS = { http = ":80$", https = ":443$" }

---@param address string
---@return string # as a browser states it, without a default port
local function origin_of(address)
  local scheme, host = address:lower():match "^(https?)://([%w.:_%[%]-]+)%f[/?#\0]"
  if not scheme then
    lutra.fail(
      ("--viewer must be an address such as http://127.0.0.1:10000, not '%s'"):format(address),
      2
    )
  end
  return scheme .. "://" .. host:gsub(USUAL_PORTS[scheme], "")
end

---@param trace lutra.Trace
---@param window lutra.ExportedWindow
---@param limit integer
---@return string
local function content_of(trace, window, limit)
  local function check_size(bytes)
    if bytes > limit then
      local problem = "this much of %s is too large for a browser: its export would pass %s. "
        .. "Choose a window, such as --from +1s --for 200ms, or use --at or --slice"
      lutra.fail(problem:format(trace.name, lutra.show(limit, "bytes")))
    end
  end
  local rows = 2 * #window.slices + #window.counters
  if window.kernel then
    rows = rows + #window.kernel.switches
  end
  check_size(rows * LEAST_BYTES)
  local content = perfetto.render(window)
  check_size(#content)
  return content
end

---The viewer ignores a zoom that reaches past the first or the last event.
---@param window lutra.ExportedWindow
---@param shown lutra.Window
---@return integer from
---@return integer to
local function within_events(window, shown)
  local spans = window.slices:select("ts", "dur"):concat(
    window.marks:select "ts",
    window.counters:select "ts",
    window.not_traced:select("ts", "dur"),
    window.kernel and window.kernel.sched:select("ts", "dur")
  )
  local first = math.max(spans:value "min(ts)" or window.from, window.from)
  local last = math.min(spans:value "max(ts + (dur or 0))" or window.to, window.to)
  return math.max(shown.from or first, first), math.min(shown.to or last, last)
end

---@param base string # the viewer's address
---@param file string # the export's
---@param place lutra.Place
---@param window lutra.ExportedWindow
---@return string
local function link_to(base, file, place, window)
  local shift = perfetto.shift(window)
  local link = ("%s/#!/?url=%s"):format(base:gsub("#.*", ""):gsub("/+$", ""), file)
  if place.shown.from then
    local from, to = within_events(window, place.shown)
    link = link .. ("&visStart=%d&visEnd=%d"):format(from + shift, to + shift)
  end
  if place.slice then
    link = link .. ("&ts=%d&dur=%d"):format(place.slice.ts + shift, place.slice.dur)
  end
  return link
end

---@param name string
---@return string? # unless it is empty
local function variable(name)
  local value = os.getenv(name)
  if value ~= "" then
    return value
  end
end

---@param options lutra.ViewerOptions
---@return string? # the program that opens an address, if this machine has a screen for one
local function browser_of(options)
  if options.no_browser then
    return nil
  end
  local chosen = options.browser or variable "BROWSER"
  local has_screen = variable "DISPLAY" or variable "WAYLAND_DISPLAY"
  if has_screen and not chosen then
    return "xdg-open"
  end
  return chosen
end

---A browser may run until it is closed, so it is not waited for.
---@param browser string
---@param link string
---@return boolean # whether there is such a program
local function start(browser, link)
  local script = 'command -v "$0" && { "$0" "$1" >/dev/null 2>&1 & }'
  local result = lutra.run({ "sh", "-c", script, browser, link }, browser)
  return result ~= nil and result.status == 0
end

---@param link string
---@param port integer
---@param options lutra.ViewerOptions
local function announce(link, port, options)
  local browser = browser_of(options)
  if browser and start(browser, link) then
    io.write("Opening this address in a browser:\n  ", link, "\n")
  else
    if browser then
      io.write(("The browser %s was not found.\n"):format(lutra.show(browser)))
    end
    io.write("Open this address in a browser:\n  ", link, "\n")
    io.write(
      "If the browser is on another machine, first run this there, with this machine as HOST:\n"
    )
    io.write(("  ssh -N -L %d:127.0.0.1:%d HOST\n"):format(port, port))
  end
  io.stdout:flush()
end

---Returns once the viewer has the export.
---@param trace lutra.Trace
---@param window lutra.ExportedWindow
---@param place lutra.Place
---@param options lutra.ViewerOptions
function viewer.open(trace, window, place, options)
  if options.port > 65535 then
    lutra.fail("--port must be at most 65535", 2)
  end
  local name = trace.name:match "([^/]*)/*$":gsub("%.pftrace$", "")
  local is_fetched, cause = lutra.serve {
    origin = origin_of(options.viewer),
    content = content_of(trace, window, options.limit),
    name = name:sub(1, 80) .. ".pftrace",
    port = options.port,
    timeout = options.timeout,
    ready = function(file, port)
      if place.slice then
        local dur = lutra.show(place.slice.dur, trace.slices:unit "dur")
        io.write(("The slice is %s, which lasts %s.\n"):format(lutra.show(place.slice.name), dur))
      end
      announce(link_to(options.viewer, file, place, window), port, options)
    end,
  }
  if is_fetched == nil then
    local problem = "cannot listen on port %d: %s. Perfetto's public viewer fetches only from port 9001, so stop "
      .. "the program that has it, or write the window with lutra export and open that file"
    lutra.fail(problem:format(options.port, cause))
  elseif not is_fetched then
    local problem = "the viewer did not fetch the trace within %s; --timeout sets that time"
    lutra.fail(problem:format(lutra.show(options.timeout, "duration")))
  end
  io.write "The viewer has the trace.\n"
end

return viewer
