-- A commit: ends leases, stores their records, and admits tasks as admission.py does for SQLite.

local MARK_LENGTH = 20

local function commit(batch, session, records)
  local tally = batch.counts
  local function count(key, n) tally[key] = (tally[key] or 0) + n end
  local is_limited = batch.depth or batch.max_pages
  local pages = is_limited and tonumber(call('HGET', P .. 'tally', 'pages')) or 0
  local offers, entries, queues = batch.offers, {}, {}

  local function make_pending(entry)
    local mark, host = entry[MARK], host_named(entry[HOST])
    entries[#entries + 1] = mark
    entries[#entries + 1] = cmsgpack.pack(entry)
    host.open = host.open + 1
    local owner = batch.pins[mark]
    if owner and call('ZSCORE', P .. 'nodes', owner) then
      call('ZADD', P .. 'pinned:' .. owner, now, mark)
    else
      append(queues, entry[HOST], mark)
    end
  end

  local function offer_again(marks, referrer, depth)
    for at = 1, #marks, MARK_LENGTH do
      local mark = marks:sub(at, at + MARK_LENGTH - 1)
      local known = tonumber(call('HGET', P .. 'seen', mark))
      local entry = known and { mark, '', known } or fetch('aside', mark)
      if entry and depth < entry[DEPTH] then
        entry[DEPTH], entry[REFERRER] = depth, referrer
        offers[#offers + 1] = entry
      end
    end
  end

  -- Offers a finished page's stored links again, now that it is nearer.
  local function offer_links(mark, depth)
    local edges = fetch('edges', mark)
    if edges then
      offer_again(edges.free, edges.url, depth)
      offer_again(edges.links, edges.url, depth + 1)
    end
  end

  local function consider(entry)
    local mark, depth = entry[MARK], entry[DEPTH]
    local known = tonumber(call('HGET', P .. 'seen', mark))
    if known then
      if batch.depth and depth < known then
        call('HSET', P .. 'seen', mark, depth)
        offer_links(mark, depth)
      end
    elseif depth > (batch.depth or depth) or (entry[IS_PAGE] and pages >= (batch.max_pages or math.huge)) then
      local earlier = fetch('aside', mark)
      if not earlier or depth < earlier[DEPTH] then
        call('HSET', P .. 'aside', mark, cmsgpack.pack(entry))
      end
    else
      call('HSET', P .. 'seen', mark, depth)
      call('HDEL', P .. 'aside', mark)
      make_pending(entry)
      if entry[IS_PAGE] then
        pages = pages + 1
        count('pages', 1)
      end
    end
  end

  for name, marks in pairs(batch.done) do
    local host = host_named(name)
    host.open = host.open - #marks
    on_all('SREM', P .. 'held:' .. session, marks)
    on_all('HDEL', P .. 'tasks', marks)
    count('done', #marks)
  end
  for entry_id, size in pairs(batch.harvested) do
    call('XACK', P .. 'work', GROUP, entry_id)
    call('XDEL', P .. 'work', entry_id)
    call('HINCRBY', CRAWL, 'work_bytes', 0 - size)
  end
  for _, mark in ipairs(batch.replacing) do
    local replaced = fetch('replaceable', mark)
    if replaced then
      for _, key in ipairs(replaced.counts) do count(key, -1) end
      call('HDEL', P .. 'replaceable', mark)
    end
  end
  on_all('HDEL', P .. 'enriched', batch.with_meta)
  on_all('HDEL', P .. 'unreached', batch.replacing)
  for mark, unreached in pairs(batch.unreached) do
    call('HSET', P .. 'unreached', mark, cmsgpack.pack(unreached))
  end
  for mark, replaceable in pairs(batch.replaceable) do
    call('HSET', P .. 'replaceable', mark, cmsgpack.pack(replaceable))
    batch.enrichments[mark] = fetch('enriched', mark) or batch.enrichments[mark]
  end
  if records ~= '' then call('XADD', P .. 'records', '*', 'commit', records) end

  local considered = 0
  local function consider_offers()
    while considered < #offers do
      considered = considered + 1
      local entry = offers[considered]
      if is_limited then
        consider(entry)
      elseif call('HSETNX', P .. 'seen', entry[MARK], entry[DEPTH]) == 1 then
        make_pending(entry)
      end
    end
  end
  for mark, edges in pairs(batch.edges) do call('HSET', P .. 'edges', mark, cmsgpack.pack(edges)) end
  consider_offers()
  -- A task may have been brought nearer while it was out; then so are its links.
  for mark, edges in pairs(batch.edges) do
    local depth = tonumber(call('HGET', P .. 'seen', mark))
    if depth < edges.depth then offer_links(mark, depth) end
  end
  consider_offers()
  count('admitted', #entries / 2)
  on_all('HSET', P .. 'tasks', entries)

  -- Makes a finished task pending again. Its record stands until the new one replaces it.
  local function revisit(entry, first)
    if not first then return end
    entry[DEPTH], entry[REFERRER] = first.depth, first.referrer
    if call('HSETNX', P .. 'tasks', entry[MARK], cmsgpack.pack(entry)) == 1 then
      make_pending(entry)
      count('done', -1)
    end
  end
  for mark, entry in pairs(batch.revisits) do revisit(entry, fetch('replaceable', mark)) end
  -- If a plain link got here before the handler's task, the page is fetched with its metadata.
  for mark, entry in pairs(batch.enrichments) do
    local pending, finished = fetch('tasks', mark), fetch('replaceable', mark)
    if pending and not pending[HAS_META] then
      call('HSETNX', P .. 'enriched', mark, cmsgpack.pack(entry))
    elseif finished and not finished.has_meta then
      revisit(entry, finished)
    end
  end

  for name, marks in pairs(queues) do enqueue(name, marks, 'RPUSH') end
  for key, n in pairs(tally) do
    if n ~= 0 then call('HINCRBY', P .. 'tally', key, n) end
  end
  -- Two nodes may expand the same piece of a range, and the slower must not set the cursor back.
  for source, cursor in pairs(batch.cursors) do
    if cursor > (tonumber(call('HGET', P .. 'cursors', source)) or 0) then
      call('HSET', P .. 'cursors', source, string.format('%d', cursor))
    end
  end
end
