// Looks after typed text that is not saved yet. Fields marked `data-autosave` are left to autosave.js.

const isChanged = (field) => (field.options ? field.selectedIndex !== firstChoice(field) : field.value !== field.defaultValue);
const firstChoice = (select) => Math.max(0, [...select.options].findIndex((option) => option.defaultSelected));
const fieldsOf = (form) => [...form.elements].filter((field) => field.matches("textarea, select, input:not([type=file], [type=checkbox], [type=radio])") && !field.dataset.autosave);
const addressOf = (form) => form.getAttribute("action");

// A setting says where its value comes from, which stops being true once somebody types over it.
addEventListener("input", (event) => {
  const row = event.target.closest(".setting");
  row?.classList.toggle("edited", [...row.querySelectorAll("textarea, select, input")].some(isChanged));
});

// If a form ends on the error page, its fields are filled in again when the user goes back to it. That includes the
// hidden ones, which say what version the user saw, so a colleague's change in the meantime is still noticed.
addEventListener("submit", ({ target: form }) => {
  const fields = fieldsOf(form);
  if (form.method !== "post" || form.closest(".screen") || !fields.some(isChanged)) return;
  sessionStorage.submitted = JSON.stringify({ action: addressOf(form), values: fields.map((field) => [field.name, field.value]) });
});

function refill({ action, values }) {
  const form = [...document.forms].find((each) => addressOf(each) === action && fieldsOf(each).length === values.length);
  if (!form || fieldsOf(form).some((field, index) => field.name !== values[index][0])) return;
  fieldsOf(form).forEach((field, index) => {
    field.value = values[index][1];
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
}

const { submitted, failed } = sessionStorage;
delete sessionStorage.submitted;
if (document.getElementById("error-page")) {
  if (submitted) sessionStorage.failed = submitted;
} else if (failed) {
  delete sessionStorage.failed;
  refill(JSON.parse(failed));
}
