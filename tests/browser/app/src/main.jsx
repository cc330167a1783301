import { lazy, Suspense } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, Navigate, Route, Routes } from "react-router-dom";
import { Title, useJson } from "./parts.jsx";

const Book = lazy(() => import("./Book.jsx"));

function Books() {
  const books = useJson("/api/books");
  return books && (
    <Title text="Books">
      {books.map((id) => <Link key={id} to={`/books/${id}`}>Book {id}</Link>)}
    </Title>
  );
}

createRoot(document.getElementById("root")).render(
  <BrowserRouter>
    <Link to="/books">Books</Link> <Link to="/team">Team</Link>
    <Suspense>
      <Routes>
        <Route path="/" element={<Title text="Home" />} />
        <Route path="/books" element={<Books />} />
        <Route path="/books/:id" element={<Book />} />
        <Route path="/team" element={<Navigate to="/about" replace />} />
        <Route path="/about" element={<Title text="About" />} />
      </Routes>
    </Suspense>
  </BrowserRouter>,
);
