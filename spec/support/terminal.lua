-- Drives a program through a real pseudo-terminal, by expect(1).
local host = require "spec.support.host"

local terminal = {}

local function hex(text)
  return (text:gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end))
end

local PROLOGUE = [[
set timeout 30
set stty_init "rows 24 columns %d"
proc text {hex} { encoding convertfrom utf-8 [binary decode hex $hex] }
proc await {hex} {
  expect -ex [text $hex] {} default { puts "\nNEVER SAW: [text $hex]"; exit 99 }
}
spawn -noecho sh -c [text %s]
]]

-- A Ctrl-D that comes just before libedit sets the terminal's mode is taken for text.
local EPILOGUE = [[
for {set tries 0} {$tries < 30} {incr tries} {
  catch { send [expr {$tries ? "\x15\x04" : "\x04"}] }
  expect -timeout 1 eof { set how [wait]; exit [expr {[llength $how] > 4 ? 97 : [lindex $how 3]}] }
}
exit 98
]]

-- Each step is text to wait for, a list of text to type, or seconds to pause. Ctrl-D follows the last.
-- Gives all that the terminal showed, and the exit status.
function terminal.run(command, steps, options)
  options = options or {}
  local script = { PROLOGUE:format(options.columns or 100, hex("exec " .. command)) }
  for _, step in ipairs(steps) do
    script[#script + 1] = type(step) == "string" and "await " .. hex(step)
      or type(step) == "table" and ("send -- [text %s]"):format(hex(step[1]))
      or "sleep " .. step
  end
  script[#script + 1] = EPILOGUE
  local path = host.quote(host.file(table.concat(script, "\n")))
  local result = host.shell(
    ("%s\nLC_ALL=C.UTF-8 TERM=xterm expect %s"):format(options.before or "", path),
    options.folder
  )
  local shown = result.out:gsub("\r", "")
  assert(result.status ~= 99 and result.status ~= 98, shown .. result.err)
  return shown, result.status
end

return terminal
