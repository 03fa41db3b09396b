-- How `lutra timeline` looks as text.

---@param file file*
---@param trace lutra.Trace
---@param spans lutra.Table # of `timeline.spans`
---@param window { from: integer, to: integer }
---@param options { width?: integer, depth?: integer, having?: string }
return function(file, trace, spans, window, options)
  local blank = "no slice recorded"
  if options.having then
    blank = "no span that --having keeps"
  end
  local picture = spans:timeline("lane", {
    label = "label",
    from = window.from,
    to = window.to,
    origin = trace:span():get "first",
    width = options.width,
    depth = options.depth,
    top = 0,
    blank = blank,
    file = file,
  })
  file:write(picture, "\n")
  for _, note in ipairs(spans:notes()) do
    file:write(note, "\n")
  end
end
