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

---What a kind of page adds to the frame.
---@class lutra.PageKind
---@field style string
---@field script string
---@field hint string # for its footer

---@type lutra.PageKind
local REPORT = { style = "", script = SCRIPT, hint = "Click a column's title to sort by it." }

---All arguments are markup.
---@param file file*
---@param title string
---@param about string
---@param sections { title: string, note: string, body: string }[]
---@param kind? lutra.PageKind # the report, unless given
return function(file, title, about, sections, kind)
  kind = kind or REPORT
  file:write(HEAD, "<title>", title, "</title>\n<style>\n", STYLE, kind.style, "</style>\n")
  file:write("<header><h1>", title, "</h1><p>", about, "</p><nav>")
  for index, section in ipairs(sections) do
    file:write(('<a href="#s%d">%s</a>'):format(index, section.title))
  end
  file:write "</nav></header>\n"
  for index, section in ipairs(sections) do
    file:write(SECTION:format(index, section.title, section.note, section.body))
  end
  file:write("<footer>Made by lutra ", lutra.version, ". ", kind.hint, "</footer>\n")
  file:write("<script>\n", kind.script, "</script>\n</html>\n")
end
