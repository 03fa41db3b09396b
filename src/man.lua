-- Run by the build, in lutra itself: writes the man page from the commands' own help.
--
-- usage: lutra man.lua OUTPUT
local commands = require "lutra.cli.command"
local line = require "lutra.cli.command.line"
local lutra = require "lutra"

local HEAD = [[
.TH LUTRA 1 "" "lutra %s"
.SH NAME
lutra \- answer questions about performance traces
.SH SYNOPSIS
.B lutra
.I COMMAND
.RI [ ARGUMENTS ]
.br
.B lutra
.IB FILE .lua
.RI [ ARGUMENTS ]
.br
.B lutra \-e
.I CODE
.RI [ TRACE ...]
.SH DESCRIPTION
lutra reads a trace into tables, and runs commands, Lua or SQL on them.
A TRACE is a file, a folder where the format has one, or \- for standard input.
Its format is detected from its content.
On a terminal,
.B lutra
alone starts the prompt.
.SH OPTIONS
]]

local TAIL = [[
.SH EXIT STATUS
0 done; 1 unusable input, a failed write or a script's error; 2 wrong usage; 3 a check failed.
.SH ENVIRONMENT
.TP
.B LUTRA_PATH
A colon-separated list of folders whose scripts/, formats/, models/, analyses/ and layouts/ are searched first.
.TP
.B TMPDIR
Where unlinked temporary files go: unpacked input, and tables beyond \-\-memory.
.SH FILES
.TP
.I $XDG_CONFIG_HOME/lutra
Your own scripts/, formats/, models/, analyses/ and layouts/; ~/.config/lutra unless set.
.TP
.I $XDG_STATE_HOME/lutra/history
The prompt's history; under ~/.local/state unless set.
.TP
.I PREFIX/share/lutra/docs
The manual, in the folders start/, guides/, formats/, extending/, reference/ and internals/.
README.md lists its pages, and start/tutorial.md is the place to begin.
]]

---@param text string
---@return string
local function escaped(text)
  return "\\&" .. text:gsub("[\\-]", { ["\\"] = "\\e", ["-"] = "\\-" })
end

---@param file file*
---@param option lutra.Option
local function write_option(file, option)
  local is_argument = not option[1]:find "^%-"
  local value = option.choices and table.concat(option.choices, "|")
    or option.value
    or option.type ~= "flag" and option[1]:match "%w+$":upper()
  local term = is_argument and value or option[1]:gsub(" ", ", ") .. " " .. (value or "")
  local default = option.default and (" (default: %s)"):format(option.default) or ""
  file:write(".TP\n.B ", escaped(term), "\n", escaped((option.help or "") .. default), "\n")
end

lutra.save(arg[1], function(file)
  local everywhere = {}
  file:write(HEAD:format(lutra.version))
  for _, option in ipairs(line.options_of({ summary = "", run = print }, true)) do
    if option[1]:find "^%-" then
      everywhere[option] = true
      write_option(file, option)
    end
  end
  file:write ".SH COMMANDS\n"
  for _, name in ipairs(commands.names()) do
    local command = commands.named(name)
    file:write(".SS ", escaped(name), "\n", escaped(command.summary), ".\n")
    file:write(command.description and escaped(command.description) .. "\n" or "")
    for _, option in ipairs(line.options_of(command, false)) do
      if not (everywhere[option] or option.hidden) then
        write_option(file, option)
      end
    end
  end
  file:write(TAIL)
end)
