// Sorts, searches and pages a query's answer with DataTables. Part of an answer is only paged, since it would mislead.
import { jQuery } from "/static/datatables/dt_bundle.js";

for (const answer of document.querySelectorAll("[data-grid]")) {
  const isWhole = answer.dataset.grid === "whole";
  const table = answer.querySelector("table");
  const isLong = table.tBodies[0].rows.length > 100;
  const grid = jQuery(table).DataTable({
    order: [],
    ordering: isWhole,
    paging: isLong,
    pageLength: 100,
    autoWidth: false,
    search: { smart: false },
    columnDefs: [{ targets: "th.rest", orderable: false, searchable: false }],
    layout: { topStart: null, topEnd: null, bottomStart: ["info", isWhole ? "search" : null], bottomEnd: isLong ? "paging" : null },
    language: { search: "", searchPlaceholder: "Find in these rows", info: "_START_–_END_ of _TOTAL_", infoEmpty: "", infoFiltered: "found among _MAX_", zeroRecords: "No row has that" },
  });
  grid.on("draw", () => table.parentElement.scrollTo({ top: 0 }));
}
