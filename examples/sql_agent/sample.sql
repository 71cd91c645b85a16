CREATE TABLE Employee (EmployeeId INTEGER PRIMARY KEY, FirstName TEXT, LastName TEXT, Title TEXT);
CREATE TABLE Customer (
    CustomerId INTEGER PRIMARY KEY, Company TEXT, Country TEXT, SupportRepId INTEGER REFERENCES Employee
);
CREATE TABLE Invoice (
    InvoiceId INTEGER PRIMARY KEY, CustomerId INTEGER REFERENCES Customer, InvoiceDate TEXT, Total REAL
);

INSERT INTO Employee VALUES
    (1, 'Mina', 'Han', 'Sales Agent'),
    (2, 'Omar', 'Reyes', 'Sales Agent'),
    (3, 'Ida', 'Berg', 'Accountant');
INSERT INTO Customer VALUES
    (1, 'Harbour Tea', 'Korea', 1),
    (2, 'North Mill', 'Sweden', 1),
    (3, 'Blue Kiln', 'Mexico', 2);
INSERT INTO Invoice VALUES
    (1, 1, '2009-02-11', 120.50),
    (2, 3, '2009-05-30', 180.00),
    (3, 2, '2009-11-02', 95.25),
    (4, 3, '2010-01-15', 410.00),
    (5, 1, '2010-06-21', 64.75);
