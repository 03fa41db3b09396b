-- The report's frame. The page may load nothing, as its policy tells the browser.
local SCRIPT = require "lutra.layouts.report.script"
local STYLE = require "lutra.layouts.report.style"
local lutra = require "lutra"

local HEAD = [[
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
]]

local SECTION =
  '<section id="s%d"><div><h2>%s</h2><span class="note">%s</span></div>\n%s</section>\n'

---All arguments are markup.
---@param file file*
---@param title string
---@param about string
---@param sections { title: string, note: string, body: string }[]
return function(file, title, about, sections)
  file:write(HEAD, "<title>", title, "</title>\n<style>\n", STYLE, "</style>\n")
  file:write("<header><h1>", title, "</h1><p>", about, "</p><nav>")
  for index, section in ipairs(sections) do
    file:write(('<a href="#s%d">%s</a>'):format(index, section.title))
  end
  file:write "</nav></header>\n"
  for index, section in ipairs(sections) do
    file:write(SECTION:format(index, section.title, section.note, section.body))
  end
  file:write(
    "<footer>Made by lutra ",
    lutra.version,
    ". Click a column's title to sort by it.</footer>\n"
  )
  file:write("<script>\n", SCRIPT, "</script>\n</html>\n")
end
