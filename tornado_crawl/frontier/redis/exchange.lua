-- A node's one call: hands in all that it has to tell, and takes new work. See `Request` in wire.py.
--
-- A session numbers its calls. A repeat of the last number gets the same reply again, so a call
-- whose reply was lost is safe to retry. Any other gap means that the session was ended or that
-- Redis went back in time; then nothing is changed, and the node must start a new session.

if not is_ours then return { 'gone' } end

local session = request.session
local NODE = P .. 'node:' .. session

local function answer(packed, work)
  local reply = { 'ok', string.format('%.6f', now), packed }
  for _, entry_id in ipairs(work) do
    reply[#reply + 1] = call('XRANGE', P .. 'work', entry_id, entry_id)[1][2][2]
  end
  return reply
end

local last = tonumber(call('HGET', NODE, 'number')) or 0
if last == request.number then
  local packed = call('HGET', NODE, 'reply')
  return answer(packed, cmsgpack.unpack(packed).work)
elseif last ~= request.number - 1 then
  end_session(session)
  save_hosts()
  return { 'fenced' }
end
call('ZADD', P .. 'nodes', now + request.lease, session)
if request.about then call('HSET', NODE, 'about', request.about) end
for _, silent in ipairs(call('ZRANGE', P .. 'nodes', '-inf', now, 'BYSCORE')) do
  end_session(silent)
end

for name, changes in pairs(request.paces or NOTHING) do change_pace(name, changes) end
for name, n in pairs(request.released or NOTHING) do
  local host = host_named(name)
  host.busy = host.busy - n
  if call('HINCRBY', P .. 'busy:' .. session, name, -n) == 0 then
    call('HDEL', P .. 'busy:' .. session, name)
  end
end
for fingerprint, name in pairs(request.unsent or NOTHING) do
  if hosts[name].last == fingerprint then hosts[name].next_start = 0 end
end
for _, deferred in ipairs(request.deferred or NOTHING) do
  local entry = deferred.entry
  local fingerprint = entry[FINGERPRINT]
  call('SREM', P .. 'held:' .. session, fingerprint)
  local is_now_a_page = entry[IS_ASSET] and fetch('tasks', fingerprint)[IS_ASSET] == false
  if not is_now_a_page then call('HSET', P .. 'tasks', fingerprint, cmsgpack.pack(entry)) end
  if deferred.is_pinned then
    call('ZADD', P .. 'pinned:' .. session, deferred.due, fingerprint)
  elseif deferred.due > now then
    call('ZADD', P .. 'later', deferred.due, fingerprint)
  else
    enqueue(entry[HOST], { fingerprint }, 'LPUSH')
  end
end
for n, fingerprint in ipairs(request.downloaded or NOTHING) do
  call('SREM', P .. 'held:' .. session, fingerprint)
  call('XADD', P .. 'work', '*', 'response', ARGV[2 + n])
  call('HINCRBY', CRAWL, 'work_bytes', #ARGV[2 + n])
end
if request.commit then commit(request.commit, session, ARGV[2]) end

local reply = { state = state, work = {}, entries = {}, paces = {} }
if request.permit_for then reply.permit = claim_permit(session, request.permit_for) end
local wanted = state == 'running' and request.wanted or 0
if wanted > 0 and request.harvests then
  reply.work = claim_work(session, wanted)
  wanted = wanted - #reply.work
end
if wanted > 0 and request.downloads and (request.harvests or not is_work_backed_up()) then
  schedule_hosts()
  local fingerprints = claim_tasks(session, wanted, request.is_idle)
  local any_enriched = call('EXISTS', P .. 'enriched') == 1
  for n, packed in ipairs(on_all('HMGET', P .. 'tasks', fingerprints)) do
    reply.entries[n] = any_enriched and fetch('enriched', fingerprints[n]) or cmsgpack.unpack(packed)
  end
  if request.has_depth_limit then reply.depths = on_all('HMGET', P .. 'seen', fingerprints) end
  for name, host in pairs(hosts) do
    if #fingerprints < wanted and host.queued > 0 and room_at(host) <= 0 and (host.pace.reason or '') ~= '' then
      reply.held_back = { name, host.pace.reason }
    end
  end
end
save_hosts()

for name, host in pairs(hosts) do
  if next(host.pace) then reply.paces[#reply.paces + 1] = { name, host.pace } end
end
for _, key in ipairs({ 'ready', 'later', 'pinned:' .. session }) do
  local due = tonumber(call('ZRANGE', P .. key, now, '+inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')[2])
  if due then reply.due = math.min(reply.due or due, due) end
end
local counts = call('HMGET', P .. 'tally', 'admitted', 'done')
reply.pending, reply.parked = (counts[1] or 0) - (counts[2] or 0), parked
if request.counts then
  reply.tally, reply.cursors = call('HGETALL', P .. 'tally'), call('HGETALL', P .. 'cursors')
end
if request.doubts then reply.doubts, reply.other_doubts = open_doubts(request.downloads and session) end
if request.backlog_of then reply.backlog = (fetch('hosts', request.backlog_of) or NOTHING).open end

local packed = cmsgpack.pack(reply)
call('HSET', NODE, 'number', request.number, 'reply', packed)
return answer(packed, reply.work)
