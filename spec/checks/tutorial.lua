-- Runs each command of a page of the manual here, with the lutra on the PATH, and compares what it prints.
--
-- usage: lutra tutorial.lua PAGE
local lutra = require "lutra"

local count = 0
for kind, body in lutra.source(arg[1]):bytes():gmatch "```(%a+)\n(.-)```" do
  local saved = kind == "lua" and body:match "^%-%- (%S+%.lua)\n"
  if saved then
    lutra.save_all(os.getenv "HOME" .. "/.config/lutra", function(save)
      save(saved, body)
    end)
  end
  for command, expected in
    (kind == "console" and "\n" .. body or ""):gsub("\n%$ ", "\n\0"):gmatch "\0([^\n]*)\n([^\0]*)"
  do
    local pipe <close> = assert(io.popen(command .. " 2>&1"))
    local printed = pipe:read "a"
    assert(printed == expected, command .. " printed:\n" .. printed)
    count = count + 1
  end
end
assert(count > 5, "the page has too few commands")
