-- The examples in the manual, and what each prints.
--
-- A `console` block holds commands after "$ ", each followed by its output. A `lua` block is run,
-- and followed by an `output` block; if it starts with a comment that is a path, it is saved there
-- on the search path instead. The blocks of a page share a folder.
local host = require "spec.support.host"
local lutra = require "lutra"

local manual = {}

function manual.pages()
  local pages = { "README.md" }
  for _, path in ipairs(lutra.files(host.root .. "/docs")) do
    if path:find "%.md$" then
      table.insert(pages, path:sub(#host.root + 2))
    end
  end
  return pages
end

local function run(command, folder)
  local result =
    host.shell(("export XDG_CONFIG_HOME=.config\n{\n%s\n} 2>&1"):format(command), folder)
  return result.out:gsub("\r", "")
    .. (result.status ~= 0 and ("(exit status %d)\n"):format(result.status) or "")
end

-- The page as it reads with the output of today's lutra.
function manual.rerun(page)
  local folder, printed = host.folder(), ""
  assert(os.execute(("ln -s %s %s"):format(host.quote(host.root .. "/spec"), host.quote(folder))))
  local text = host.read(host.root .. "/" .. page):gsub("```(%a+)\n(.-)```", function(kind, body)
    local saved = kind == "lua" and body:match "^%-%- (%S+%.lua)\n"
    if saved then
      host.write(folder .. "/.config/lutra/" .. saved, body)
    elseif kind == "lua" then
      printed = run("lutra " .. host.quote(host.write(folder .. "/example.lua", body)), folder)
    elseif kind == "output" then
      body, printed = printed, ""
    elseif kind == "console" then
      local session = {}
      for command in ("\n" .. body):gmatch "\n%$ ([^\n]*)" do
        session[#session + 1] = ("$ %s\n%s"):format(command, run(command, folder))
      end
      body = table.concat(session)
    end
    return ("```%s\n%s```"):format(kind, body)
  end)
  return text .. printed
end

return manual
