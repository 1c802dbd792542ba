//! The decimal types that Parquet files give to `numeric` columns.

use millrace_connectors::files::NumericForms;
use millrace_model::{
    Field, MergeRule, NumericForm, Place, Problem, Type,
    definition::{FileFormat, FilesOutput},
};
use millrace_postgres::sink::ShapeColumn;

use super::Storage;

/// The scale of a sum whose type has none. It leaves room for sums of `bigint`.
const SUM_SCALE: u8 = 18;
/// The scale of any other such column. It is what PostgreSQL gives to a quotient such as 1/3.
const QUOTIENT_SCALE: u8 = 20;

impl Storage {
    /// The form of each `numeric` among the `fields` of files.
    pub(super) fn plan_numeric_forms(
        &mut self,
        definition: &FilesOutput,
        fields: &[Field],
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> NumericForms {
        let mut forms = NumericForms::new();
        let is_written = |field: &Field| definition.format == FileFormat::Parquet && fields.contains(field);
        for column in self.shape.columns.iter_mut().filter(|column| is_written(&column.field)) {
            let brackets = match &column.field.ty {
                Type::Numeric => "",
                Type::Array(item) if **item == Type::Numeric => "[]",
                _ => continue,
            };
            let form = definition.numeric.get(&column.field.name).copied().unwrap_or_else(|| default_form(column));
            if let NumericForm::Decimal { scale, .. } = form {
                // `verify` compares tables of this shape, in which 1.5 and 1.50 would differ.
                column.type_name = format!("numeric(1000, {scale}){brackets}");
            }
            forms.insert(column.field.name.clone(), form);
        }
        for name in definition.numeric.keys().filter(|name| !forms.contains_key(*name)) {
            let problem = place.at(name).problem(format!("the files have no `numeric` column `{name}`"));
            problems.push(problem.suggest(name, forms.keys().map(String::as_str)));
        }
        forms
    }
}

fn default_form(column: &ShapeColumn) -> NumericForm {
    let otherwise = if column.rule == Some(MergeRule::Sum) { SUM_SCALE } else { QUOTIENT_SCALE };
    let declared = column.scale.map(|scale| scale.clamp(0, NumericForm::MAX_PRECISION.into()) as u8);
    NumericForm::with_scale(declared.unwrap_or(otherwise))
}
