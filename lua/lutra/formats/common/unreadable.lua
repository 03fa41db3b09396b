-- Saying which folders inside a trace's folder could not be read. A file system's own lost+found holds none of it.

---@param trace lutra.Trace
---@param folders string[]
return function(trace, folders)
  for _, path in ipairs(folders) do
    if not path:find "/lost%+found$" then
      trace:report {
        kind = "unreadable_folders",
        message = "folders left out because they cannot be read",
        file = path,
      }
    end
  end
end
