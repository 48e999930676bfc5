import pytest

from northstar_pipeline.model.errors import PassingError, SourceError


def rows(*ids):
    return [{"id": number} for number in ids]


FIVE = rows(1, 2, 3, 4, 5)


def by_page(request, first=1):
    start = (int(request.query["page"]) - first) * 2
    return FIVE[start : start + 2]


def test_values_keep_every_digit_and_late_keys_are_kept(serve):
    first = b'{"data": [{"id": 12345678901234567890123, "price": 0.10}], "next": "?p=2"}'
    assert serve([first, {"data": [{"tags": ["a"]}]}]).load() == [
        {"id": "12345678901234567890123", "price": "0.10", "tags": None},
        {"id": None, "price": None, "tags": '["a"]'},
    ]


@pytest.mark.parametrize(
    ("first", "settings"),
    [
        ((200, {"Link": '</items?p=9>; rel="last", </items?p=2&f=a,b;c>; rel="next"'}, {"data": rows(1)}), {}),
        ((200, {"Link": "</items?p=2&f=a,b;c>; REL=next"}, {"data": rows(1)}), {}),
        ({"data": rows(1), "next": "items?p=2&f=a,b;c"}, {}),
        ({"data": rows(1), "_links": {"next": {"href": "/items?p=2&f=a,b;c"}}}, {}),
        ({"data": rows(1), "links": [{"rel": "next", "href": "/items?p=2&f=a,b;c"}]}, {}),
        ({"data": rows(1), "@odata.nextLink": "/items?p=2&f=a,b;c"}, {}),
        ({"data": rows(1), "a": {"b.c": "/items?p=2&f=a,b;c"}}, {"next_path": "a.b.c"}),
    ],
)
def test_links_are_followed(serve, first, settings):
    api = serve([first, {"data": rows(2)}])
    assert api.ids(**settings) == [1, 2]
    assert api.requests[1].path == "/items?p=2&f=a,b;c"


def test_cursors_are_followed_through_an_empty_page(serve):
    pages = {None: (rows(1), "a+/="), "a+/=": ([], "b"), "b": (rows(2), "")}
    api = serve(lambda r: dict(zip(("items", "next_cursor"), pages[r.query.get("after")], strict=True)))
    assert api.ids(url=f"{api.url}?size=2", paging="cursor", paging_param="after") == [1, 2]
    assert {request.query["size"] for request in api.requests} == {"2"}


def test_a_cursor_can_be_the_last_records_field(serve):
    api = serve([{"data": rows(1, 2), "has_more": True}, {"data": rows(3), "has_more": False}])
    assert api.ids(paging="cursor", next_field="id") == [1, 2, 3]
    assert api.requests[1].query == {"cursor": "2"}


def test_a_feed_ends_where_its_cursor_stands_still(serve):
    api = serve([{"data": rows(1), "at": "x"}, {"data": [], "at": "x"}])
    assert api.ids(paging="cursor", next_path="at") == [1]


def test_offsets_follow_the_records_received_not_the_size_asked_for(serve):
    api = serve(lambda r: {"data": (page := FIVE[int(r.query["offset"]) :][:2]), "total": len(page)})
    assert api.ids(url=f"{api.url}?limit=100", paging="offset") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("first", [0, 1])
def test_page_numbers(serve, first):
    assert serve(lambda r: by_page(r, first)).ids(paging="page", first_page=first) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("past_the_end", [(404, {}, {}), {"data": rows(5), "total": 5}, (204, {}, b"")])
def test_the_page_after_the_announced_last_may_be_refused_or_repeated(serve, past_the_end):
    api = serve(lambda r: {"data": by_page(r), "total": 5} if by_page(r) else past_the_end)
    assert api.ids(paging="page") == [1, 2, 3, 4, 5]


def test_a_skipped_first_page_is_noticed(serve):
    with pytest.raises(SourceError, match="announces 5 records, but its pages gave 3"):
        serve(lambda r: {"data": by_page(r, first=0), "total": 5}).ids(paging="page")


def test_overlapping_pages_give_each_record_once(serve):
    api = serve(lambda r: {"data": FIVE[int(r.query["page"]) - 1 :][:2], "total": 5})
    assert api.ids(paging="page") == [1, 2, 3, 4, 5]


def test_overlapping_pages_without_ids_are_noticed(serve):
    records = [{"n": number} for number in range(5)]
    with pytest.raises(SourceError, match="announces 5 records, but its pages gave 9"):
        serve(lambda r: {"data": records[int(r.query["page"]) - 1 :][:2], "total": 5}).load(paging="page")


@pytest.mark.parametrize(
    ("headers", "envelope"),
    [
        ({}, {"has_more": True}),
        ({}, {"meta": {"nextCursor": "abc"}}),
        ({}, {"next_page": 2}),
        ({}, {"offset": "itr8/rec4"}),
        ({}, {"paging": {"next": {"after": "20"}}}),
        ({}, {"pagination": {"total": 7}}),
        ({}, {"total_pages": 2}),
        ({}, {"last": False}),
        ({}, {"page": 1, "per_page": 2}),
        ({"X-Total-Count": "7"}, {}),
        ({"Content-Range": "0-1/7"}, {}),
    ],
)
def test_a_first_page_alone_is_loaded_only_when_asked_for(serve, headers, envelope):
    api = serve(lambda _: (200, headers, {"data": rows(1, 2), **envelope}))
    with pytest.raises(SourceError, match="`paging`"):
        api.ids()
    assert api.ids(paging="none") == [1, 2]


@pytest.mark.parametrize(
    "reply",
    [
        {"data": rows(1), "next": None, "total": 1, "per_page": 1, "offset": 0, "errors": []},
        {"data": rows(1), "pageInfo": {"hasNextPage": False, "endCursor": "abc"}},
        {"data": [{"id": 1, "next": "/x", "total": 9}], "basket": {"total": 90}},
        {"id": 1, "total": 90, "next": "Tuesday"},
    ],
)
def test_a_complete_reply_is_not_taken_for_a_first_page(serve, reply):
    assert serve([reply]).ids() == [1]


def changing(before, after, total=True):
    """An API whose records change once its first page has been read. It links to pages by their number."""

    def answer(request):
        start = int(request.query.get("offset", 2 * int(request.query.get("page", 1)) - 2))
        ids = after if start else before
        link = {"Link": f'</items?page={start // 2 + 2}>; rel="next"'} if start + 2 < len(ids) else {}
        return 200, link, {"data": rows(*ids[start : start + 2]), **({"total": len(ids)} if total else {})}

    return answer


@pytest.mark.parametrize("total", [True, False])
@pytest.mark.parametrize("paging", ["offset", "page", "link"])
def test_a_record_that_a_new_one_pushes_to_the_next_page_counts_once(serve, paging, total):
    api = serve(changing([5, 4, 3, 2, 1], [6, 5, 4, 3, 2, 1], total))
    assert api.ids(paging=paging) == [5, 4, 3, 2, 1]


@pytest.mark.parametrize("paging", ["offset", "page", "link"])
def test_a_deletion_during_the_read_fails_the_load_as_a_passing_fault(serve, paging):
    with pytest.raises(PassingError, match="deleted"):
        serve(changing([1, 2, 3, 4, 5], [2, 3, 4, 5])).ids(paging=paging)


def moving(reads, field="id"):
    """An API with no total. Each read finds one list on its first page, and another on its later pages."""
    left = iter(reads)

    def answer(request):
        start = int(request.query.get("offset", request.query.get("$skip", 2 * int(request.query.get("page", 1)) - 2)))
        answer.read = answer.read if start else next(left, reads[-1])
        ids, answer.asked = answer.read[bool(start)], getattr(answer, "asked", 0) + 1
        link = {"Link": f'</items?$skip={start + 2}>; rel="next"'} if start + 2 < len(ids) else {}
        return 200, link, [{"kind": "a", field: id_, "age": answer.asked} for id_ in ids[start : start + 2]]

    return answer


@pytest.mark.parametrize("paging", ["offset", "page", "link"])
@pytest.mark.parametrize("field", ["id", "sku"])
@pytest.mark.parametrize("after", [[2, 3, 4, 5], [2, 3, 4, 5, 1], [2, 3, 4, 5, 6]], ids=["deleted", "last", "window"])
@pytest.mark.parametrize("in_second_read", [False, True])
def test_a_record_that_moves_to_a_page_that_was_read_is_not_missed(serve, paging, field, after, in_second_read):
    before = [1, 2, 3, 4, 5]
    api = serve(moving([*[(before, before)] * in_second_read, (before, after), (after, after)], field))
    with pytest.raises(PassingError, match="deleted or moved"):
        api.load(paging=paging)
    assert [int(row[field]) for row in api.load(paging=paging)] == after


@pytest.mark.parametrize("after", [[5, 1, 2, 3, 4], [0, 1, 2, 3, 4, 5], [1, 2, 3, 4, 5, 6]])
def test_records_that_arrive_or_move_to_the_front_do_not_stop_the_load(serve, after):
    def answer(request):
        ids = after if len(api.requests) > 1 else [1, 2, 3, 4, 5]
        return rows(*ids[int(request.query["offset"]) :][:2])

    api = serve(answer)
    assert api.ids(paging="offset") == after


def test_the_second_read_can_be_turned_off(serve):
    api = serve(by_page)
    assert api.ids(paging="page", read_twice=False) == [1, 2, 3, 4, 5]
    assert len(api.requests) == 4


def test_a_repeat_does_not_make_up_for_a_missed_record(serve):
    with pytest.raises(SourceError, match="announces 5 records, but its pages gave 4"):
        serve(changing([1, 2, 3, 4, 5], [1, 3, 2, 4, 5])).ids(paging="offset")


def test_a_total_that_counts_something_else_can_be_ignored(serve):
    assert serve([{"data": rows(1), "total": 90}]).ids(check_total=False) == [1]


@pytest.mark.parametrize("settings", [{"next_path": "nxt"}, {"next_field": "key"}])
def test_a_misspelled_cursor_does_not_end_the_load(serve, settings):
    with pytest.raises(SourceError, match=next(iter(settings))):
        serve([{"data": rows(1), "next": "abc"}]).ids(paging="cursor", **settings)


@pytest.mark.parametrize(
    ("answer", "settings", "cause"),
    [
        (lambda n: {"data": rows(n), "next": f"?p={n % 2}"}, {}, "loop"),
        (lambda n: {"data": [], "next": f"?p={n}"}, {}, "loop"),
        (lambda n: {"data": rows(n), "next": "same"}, {"paging": "cursor"}, "loop"),
        (lambda n: {"data": rows(1), "served": n, "count": 1}, {"paging": "offset"}, "repeats"),
        (lambda n: rows(n), {"paging": "page", "max_pages": 3}, "over 3 pages"),
    ],
)
def test_endless_paging_is_stopped(serve, answer, settings, cause):
    api = serve(lambda _: answer(len(api.requests)))
    with pytest.raises(SourceError, match=cause):
        api.ids(**settings)


@pytest.mark.parametrize("first", [rows(1), {"data": rows(1)}])
@pytest.mark.parametrize(
    "second",
    [
        (404, {}, {}),
        (500, {}, []),
        b"<html>",
        b'[{"id": 2',
        b"",
        {"message": "slow"},
        {"data": [], "error": "no"},
    ],
)
def test_a_failed_page_fails_the_load(serve, first, second):
    with pytest.raises(SourceError, match="Page 2 failed"):
        serve([first, second]).ids(paging="page", retries=0)


@pytest.mark.parametrize("reply", [{"orders": [], "notes": []}, {"reply": {"orders": []}}, {"data": None}])
def test_an_empty_page_is_not_loaded_as_a_record(serve, reply):
    with pytest.raises(SourceError, match="record_path"):
        serve([reply]).load()


def test_since_goes_with_every_page(serve):
    api = serve([rows(1), []] * 2)
    api.ids(paging="page", since_param="from", since=("at", "2024-01-01T00:00:00+00:00"))
    assert [request.query["from"] for request in api.requests] == ["2024-01-01T00:00:00+00:00"] * 4
