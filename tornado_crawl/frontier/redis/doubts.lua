-- Doubts: which records are provisional, and which node may settle them.

-- The key of the open doubts that differ from this one only in the run that raised them.
local function twins_key(doubt)
  local question = doubt:match('^(.*) @%x+$')
  return question and P .. 'twins:' .. question
end

local function close(doubt)
  call('UNLINK', P .. 'doubt:' .. doubt)
  call('HDEL', P .. 'doubts', doubt)
  if twins_key(doubt) then call('SREM', twins_key(doubt), doubt) end
end

local function with_twins(doubt)
  local all = twins_key(doubt) and call('SMEMBERS', twins_key(doubt)) or { doubt }
  table.sort(all)
  return all
end

-- Another node may know more of the site, so the records of twins wait for the last ruling.
local function confirm(doubt)
  for _, twin in ipairs(with_twins(doubt)) do
    if twin ~= doubt then
      on_all('HSET', P .. 'doubt:' .. twin, call('HGETALL', P .. 'doubt:' .. doubt))
      break
    end
  end
  close(doubt)
end

local function mark(doubt, marks, session)
  if twins_key(doubt) then call('SADD', twins_key(doubt), doubt) end
  call('HSET', P .. 'doubts', doubt, cmsgpack.pack({ host = marks[1].entry[HOST], owner = session }))
  for _, each in ipairs(marks) do
    call('HSET', P .. 'doubt:' .. doubt, each.entry[FINGERPRINT], cmsgpack.pack(each))
  end
end

-- Returns the entries to make pending again. A mark whose record is yet to come stays for later.
local function disprove(doubt)
  local entries = {}
  for _, twin in ipairs(with_twins(doubt)) do
    local key = P .. 'doubt:' .. twin
    for _, packed in ipairs(call('HVALS', key)) do
      local each = cmsgpack.unpack(packed)
      local entry, fingerprint = each.entry, each.entry[FINGERPRINT]
      if call('HSETNX', P .. 'tasks', fingerprint, cmsgpack.pack(entry)) == 1 then
        local replaced = { depth = entry[DEPTH], referrer = entry[REFERRER], has_meta = entry[HAS_META], counts = each.counts }
        call('HSETNX', P .. 'replaceable', fingerprint, cmsgpack.pack(replaced))
        call('HDEL', key, fingerprint)
        entries[#entries + 1] = entry
      end
    end
    if call('EXISTS', key) == 0 then close(twin) end
  end
  return entries
end

-- Of the doubts whose hosts have nothing pending: the session's own and those of sessions that have
-- ended, which become its own; and how many others there are.
local function open_doubts(session)
  local all, own, others = call('HGETALL', P .. 'doubts'), {}, 0
  for n = 1, #all, 2 do
    local about = cmsgpack.unpack(all[n + 1])
    if fetch('hosts', about.host).open == 0 then
      if session and (about.owner == session or not call('ZSCORE', P .. 'nodes', about.owner)) then
        about.owner = session
        call('HSET', P .. 'doubts', all[n], cmsgpack.pack(about))
        own[#own + 1] = all[n]
      else
        others = others + 1
      end
    end
  end
  return own, others
end
