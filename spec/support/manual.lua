-- The examples in the manual with what each prints, and the manual's links.
--
-- A `console` block holds commands after "$ ", each followed by its output. A `lua` block is run,
-- and followed by an `output` block; if it starts with a comment that is a path, it is saved there
-- on the search path instead. The blocks of a page share a folder.
--
-- A `lua` block that starts with PREAMBLE is put in front of each later `lua` block of its page.
-- Those all run at that point, in one process. So an example that warns, fails or needs a saved
-- file goes into a `console` block there.
local host = require "spec.support.host"
local lutra = require "lutra"

local manual = {}

local BLOCK = "```(%a+)\n(.-)```"
local PREAMBLE = "-- Every example below starts with these lines.\n"
local ONE_EXAMPLE = [[
xpcall(load(%q, "=example"), print)
print "\0"
]]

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
  local printed = result.out:gsub("\r", "")
  if result.status ~= 0 then
    return ("%s(exit status %d)\n"):format(printed, result.status)
  end
  return printed
end

local function run_lua(code, folder)
  return run("lutra " .. host.quote(host.write(folder .. "/example.lua", code)), folder)
end

local function saved_path(code)
  return code:match "^%-%- (%S+%.lua)\n"
end

-- What each `lua` block of the text prints after the preamble, or else its error.
local function run_together(preamble, text, folder)
  local script, outputs = {}, {}
  for kind, body in text:gmatch(BLOCK) do
    if kind == "lua" and not saved_path(body) then
      table.insert(script, ONE_EXAMPLE:format(preamble .. body))
    end
  end
  local printed = run_lua(table.concat(script), folder)
  for output in printed:gmatch "(.-)\0\n" do
    table.insert(outputs, output)
  end
  assert(printed:find "\0\n$", "the examples end with a message: " .. printed:match "[^\0]*$")
  return outputs
end

local function run_console(body, folder)
  local transcript = {}
  for command in ("\n" .. body):gmatch "\n%$ ([^\n]*)" do
    table.insert(transcript, ("$ %s\n%s"):format(command, run(command, folder)))
  end
  return table.concat(transcript)
end

-- The page as it reads with the output of today's lutra.
function manual.rerun(page)
  local text, folder = host.read(host.root .. "/" .. page), host.folder()
  local printed, waiting = "", nil
  assert(os.execute(("ln -s %s %s"):format(host.quote(host.root .. "/spec"), host.quote(folder))))
  local rewritten = text:gsub(BLOCK .. "()", function(kind, body, after)
    if kind == "output" then
      body, printed = printed, ""
    elseif kind == "console" then
      body = run_console(body, folder)
    elseif kind ~= "lua" then
      return nil
    elseif saved_path(body) then
      host.write(folder .. "/.config/lutra/" .. saved_path(body), body)
    elseif body:sub(1, #PREAMBLE) == PREAMBLE then
      waiting = run_together(body, text:sub(after), folder)
    elseif waiting then
      printed = table.remove(waiting, 1)
    else
      printed = run_lua(body, folder)
    end
    return ("```%s\n%s```"):format(kind, body)
  end)
  return rewritten .. printed
end

local function prose_of(path)
  return (host.read(path):gsub("```.-```", ""))
end

-- The anchors that GitHub gives to a page's headings.
local function anchors_of(path)
  local anchors = {}
  for heading in ("\n" .. prose_of(path)):gmatch "\n#+ ([^\n]*)" do
    local plain = heading:lower():gsub("%]%b()", ""):gsub("[^%w_ -]", ""):gsub(" ", "-")
    local anchor, repeats = plain, 0
    while anchors[anchor] do
      repeats = repeats + 1
      anchor = plain .. "-" .. repeats
    end
    anchors[anchor] = true
  end
  return anchors
end

local function leads_somewhere(path, link)
  local target, anchor = link:match "^([^#]*)#?(.*)"
  if target ~= "" then
    path = path:match "^.*/" .. target
  end
  return host.exists(path) and (anchor == "" or anchors_of(path)[anchor])
end

-- The links of the page at that path whose file or heading does not exist. URLs are not followed.
function manual.broken_links(path)
  local broken = {}
  for link in prose_of(path):gsub("`[^`\n]*`", ""):gmatch "%]%(([^)]*)%)" do
    if not link:find "^%a+:" and not leads_somewhere(path, link) then
      table.insert(broken, link)
    end
  end
  return broken
end

return manual
